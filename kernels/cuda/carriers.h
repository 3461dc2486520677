#pragma once

#include "kernels/cuda/batch.h"
#include "kernels/cuda/runtime.h"
#include "kernels/detector_rules.h"

namespace multibeam::kernels::gpu {

// Finds each bin's highest track. Where a tile of all the spectra fits shared memory, tracks share
// the running sums of the bins. Otherwise each is added up from the cache.
class CarrierFinder {
 public:
  CarrierFinder(const CarrierRule& rule, const DeviceLimits& limits);

  void run(const Batch& batch, const PowerArray& power, const HitSink& sink,
           cudaStream_t stream) const;

 private:
  CarrierRule rule_;
  bool tiled_;
  DeviceBuffer<int> tracks_;  // as the kernel reads them
};

}  // namespace multibeam::kernels::gpu
