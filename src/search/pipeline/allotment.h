#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "src/device/survey.h"
#include "src/search/layout/schedule.h"

namespace multibeam::search {

// How one process spends its cores, GPUs and memory.
struct Allotment {
  std::string device;             // for people
  std::vector<device::Gpu> gpus;  // one for each engine; empty on the CPU
  int threads = 1;
  int workers = 1;         // threads that each take one block at a time
  int engine_threads = 1;  // of each CPU engine
  int chunk_buffers = 0;   // wide-band samples on their way to the channeliser
  std::int64_t block_buffers = 1;
  int group = 1;  // the most subbands that one reading of a band is cut into
  std::int64_t memory_bytes = 0;
  bool profile = false;
  bool fused = true;

  [[nodiscard]] bool on_gpu() const { return !gpus.empty(); }
  [[nodiscard]] int engines() const { return on_gpu() ? static_cast<int>(gpus.size()) : workers; }
};

// The GPUs that the request names; none for the CPU. Throws io::InputError for one that is missing.
std::vector<device::Gpu> choose_gpus(const Request& request);

// Those that the process may run on, and no more than its share of a host that has several ranks.
int usable_cores(const Ranks* ranks = nullptr);

// How many samples of each subband one call of the channeliser makes; a multiple of 4.
std::int64_t chunk_output_samples(const Subbands& subbands);

// `blocks` is how many this process may get. Throws io::InputError for a device that is missing, or
// for too little memory.
Allotment allot(const Request& request, const Schedule& schedule, std::int64_t blocks);

}  // namespace multibeam::search
