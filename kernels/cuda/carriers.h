#pragma once

#include "kernels/cuda/batch.h"
#include "kernels/cuda/carrier_tables.h"

namespace multibeam::kernels::gpu {

// A higher track is a higher word.
using TrackKey = unsigned long long;

// Finds each bin's highest track.
class CarrierFinder {
 public:
  CarrierFinder(const CarrierRule& rule, const DeviceLimits& limits)
      : CarrierFinder{rule, CarrierTables{rule, limits}} {}

  // The room that run() needs.
  [[nodiscard]] std::size_t key_count(int passes, int fft_length) const {
    return tiling_.groups > 1 ? static_cast<std::size_t>(passes) * fft_length : 0;
  }
  void run(const Batch& batch, const PowerArray& power, TrackKey* keys, const HitSink& sink,
           cudaStream_t stream) const;

 private:
  CarrierFinder(const CarrierRule& rule, const CarrierTables& tables);

  CarrierRule rule_;
  CarrierTiling tiling_;
  std::size_t shared_bytes_;
  DeviceBuffer<int> slopes_, first_steps_;
  DeviceBuffer<CarrierRow> rows_;
  DeviceBuffer<CarrierSteps> steps_;
};

}  // namespace multibeam::kernels::gpu
