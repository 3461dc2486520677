#pragma once

#include <cstdint>

#include "src/run/resources.h"

// Shares out a machine's cores and memory, for every kind of search. That decides how many threads
// run and where samples wait, and never what is sought.
namespace multibeam::run {

// On one device.
struct ThreadCounts {
  int workers = 1;         // each does one task at a time
  int readers = 0;         // they cut the input into blocks for the workers
  int engines = 0;         // which the workers share
  int engine_threads = 1;  // of each engine on the CPU
};

struct Bytes {
  std::int64_t host = 0;
  std::int64_t gpu = 0;
};

// The blocks that wait for a worker on one device, each in a slot.
struct SlotNeeds {
  std::int64_t bytes = 0;      // of one slot; 0 if nothing waits
  std::int64_t least = 0;      // without which the search cannot run
  std::int64_t read_once = 0;  // with fewer, some of the input is read again
  std::int64_t wanted = 0;     // to read ahead too
};

// What a search asks for: the threads that it could keep busy, and the memory of each part.
struct Needs {
  ThreadCounts threads;
  std::int64_t process_bytes = 0;
  std::int64_t device_bytes = 0;  // on the host, for each device
  Bytes worker, reader;
  Bytes engine;  // on a GPU, the least that it can work in
  std::int64_t usual_engine_gpu_bytes = 0;
  std::int64_t engine_thread_bytes = 0;
  SlotNeeds slots;
};

// What it gets on each device.
struct ResourcePlan : ThreadCounts {
  Limits limits;
  std::int64_t engine_gpu_bytes = 0;  // the most for each engine

  std::int64_t slot_bytes = 0;
  std::int64_t gpu_slots = 0;
  std::int64_t host_slots = 0;
  std::int64_t scratch_slots = 0;

  std::int64_t memory_bytes = 0;  // of the whole process
  std::int64_t gpu_memory_bytes = 0;

  [[nodiscard]] std::int64_t slots() const { return gpu_slots + host_slots + scratch_slots; }
};

// Throws io::InputError for too little memory, and names the least that would do.
ResourcePlan plan_resources(Limits limits, const Needs& needs);

}  // namespace multibeam::run
