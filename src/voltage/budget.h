#pragma once

#include <cstdint>

#include "io/error.h"
#include "src/run/resources.h"
#include "src/voltage/layout/schedule.h"

namespace multibeam::voltage {

// How the cores and the memory are spent on each device.
struct Budget {
  run::Limits limits;
  int workers = 1;  // threads that each take one block at a time through the chain
  int readers = 1;  // threads that each read and cut one chunk at a time
  int engines = 1;
  int engine_threads = 1;         // of each CPU engine
  std::int64_t engine_bytes = 0;  // the most for each GPU engine

  // Room for the blocks that wait for a worker.
  std::int64_t slot_samples = 0;
  std::int64_t gpu_slots = 0;
  std::int64_t host_slots = 0;
  std::int64_t scratch_slots = 0;

  std::int64_t memory_bytes = 0;  // of the whole process
  std::int64_t gpu_memory_bytes = 0;

  [[nodiscard]] bool on_gpu() const { return !limits.gpus.empty(); }
  [[nodiscard]] std::int64_t slots() const { return gpu_slots + host_slots + scratch_slots; }
};

// For one of `processes` that share the schedule. Throws io::InputError for too little memory.
Budget budget_of(run::Limits limits, const Schedule& schedule, int processes);

}  // namespace multibeam::voltage
