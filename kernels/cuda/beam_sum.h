#pragma once

#include "kernels/beam_sum.h"
#include "kernels/cuda/queue.h"

namespace multibeam::kernels::gpu {

// Holds the tables of one sum at a time on the card.
class Beamformer {
 public:
  void run(const BeamSum& sum, Queue& queue);

 private:
  DeviceBuffer<float2> gains_;
  DeviceBuffer<float> offsets_hz_;
  DeviceBuffer<Steer> steers_;
  DeviceBuffer<Complex*> outputs_;
};

}  // namespace multibeam::kernels::gpu
