#pragma once

#include <cstdint>

#include "src/spectra/chance.h"

namespace multibeam::spectra {

// What the search of a layout takes, for the forecast, the record and the limits on memory.
struct Cost {
  int slopes = 0;
  double trials_per_channel = 0;
  // For each pixel that is read.
  double core_s = 0;
  double gpu_s = 0;
  std::int64_t passband_bytes = 0;
  // Of one worker.
  std::int64_t host_bytes = 0;
  std::int64_t gpu_bytes = 0;
};

Cost cost_of(const Layout& layout, const Threshold& threshold, bool on_gpu);

}  // namespace multibeam::spectra
