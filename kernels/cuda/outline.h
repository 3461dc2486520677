#pragma once

#include <span>
#include <vector>

#include "kernels/cuda/queue.h"
#include "kernels/waterfall.h"

namespace multibeam::kernels::gpu {

// Waterfall::outlines(), in one launch. No spectrum leaves the chip.
class Outliner {
 public:
  // `window` is on the card.
  Outliner(const FrameShape& shape, const float* window, Queue& queue)
      : shape_{shape}, window_{window}, queue_{queue} {}

  std::vector<Outline> run(std::span<const Complex* const> series);

 private:
  FrameShape shape_;
  const float* window_;
  Queue& queue_;
  DeviceBuffer<const float2*> series_;
  DeviceBuffer<float> values_;
};

}  // namespace multibeam::kernels::gpu
