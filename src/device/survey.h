#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "kernels/device.h"

// The GPUs of this machine.
namespace multibeam::device {

struct Gpu {
  int index = 0;
  std::string name;
  int bus_width_bits = 0;
  double peak_flop_s = 0;  // float32
};

struct GpuSurvey {
  std::vector<Gpu> devices;  // those that this build can run on
  std::string why_none;
};

GpuSurvey survey_gpus();

// Makes a card the calling thread's. Throws io::InputError if this build cannot use it.
Gpu select_gpu(int index);

std::int64_t free_bytes(int index);

// A new queue of work on that card, or on the CPU.
// With `shared_bytes`, a card takes the paths of one whose thread blocks may have only so much.
std::unique_ptr<kernels::Device> open(std::optional<int> gpu, std::size_t shared_bytes = 0);

// "13.0", or empty in a build without CUDA.
std::string cuda_version();

}  // namespace multibeam::device
