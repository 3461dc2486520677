#pragma once

#include <cstdint>
#include <filesystem>
#include <string>
#include <vector>

#include "src/device/survey.h"
#include "src/frontend/slicer.h"
#include "src/run/request.h"

// What one process may use of its machine.
namespace multibeam::run {

inline constexpr std::int64_t cuda_bytes = 768 << 20;  // on a GPU: its context, kernels and cuFFT

// The GPUs that the request names; none for the CPU. Throws io::InputError for one that is missing.
std::vector<device::Gpu> choose_gpus(const Request& request);

// Why the device "auto" means the CPU here; empty if it does not, or was not asked for.
std::string why_cpu(const Request& request);

// Those that the process may run on and its cgroup pays for, shared with the other ranks that may.
// `root` stands for / in tests.
int usable_cores(const Ranks* ranks = nullptr, const std::filesystem::path& root = "/");

// The machine's memory, or the least limit on the way up from this process's cgroup.
std::int64_t machine_memory_bytes(const std::filesystem::path& root = "/");

// A request's resources, with every default filled in.
struct Limits {
  std::vector<device::Gpu> gpus;
  std::string device;  // for people
  int threads = 1;
  int streams = 1;
  std::int64_t memory_bytes = 0;
  std::int64_t gpu_memory_bytes = 0;  // on each GPU, beside what CUDA itself takes
  std::filesystem::path scratch;
  // Of memory_bytes, for stamps and the pixels of hits: half for their rows, and half to cut them.
  double kept_share = 0;
  std::int64_t input_bytes = 0;  // of memory_bytes, which the inputs hold
  int processes = 1;             // that share the search, as shards and ranks

  [[nodiscard]] std::int64_t share_bytes(double share) const {
    return static_cast<std::int64_t>(share * static_cast<double>(memory_bytes));
  }
  [[nodiscard]] bool on_gpu() const { return !gpus.empty(); }
  [[nodiscard]] int devices() const { return std::max(static_cast<int>(gpus.size()), 1); }
  [[nodiscard]] int threads_of_a_device() const { return std::max(threads / devices(), 1); }
  [[nodiscard]] frontend::Hardware for_cutting() const;
  // A card may be listed more than once.
  [[nodiscard]] double peak_flop_s() const;  // of all cards
  [[nodiscard]] std::int64_t most_uses_of_a_gpu() const;
};

// For searches that a rank runs by itself, beside the other ranks of its machine.
Resources share_of_rank(Resources asked, Ranks& ranks);

// Throws io::InputError.
Limits limits_of(const Request& request);

}  // namespace multibeam::run
