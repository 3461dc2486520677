#pragma once

#include <cstddef>
#include <vector>

#include "kernels/cuda/runtime.h"

namespace multibeam::engine {

// Streams that take batches in turn, each with its own memory. While one batch's last blocks and
// small kernels leave the card half idle, the next fills it.
class Lanes {
 public:
  struct Lane {
    kernels::gpu::Stream stream;
    kernels::gpu::Event reached{cudaEventDisableTiming};
    kernels::gpu::DeviceBuffer<std::byte> memory;
  };

  void reserve(std::size_t count, std::size_t lane_bytes) {
    lanes_.resize(count);
    for (Lane& lane : lanes_) lane.memory.grow_to(lane_bytes);
  }
  void free_memory() {
    for (Lane& lane : lanes_) lane.memory = {};
  }

  [[nodiscard]] const Lane& first() const { return lanes_.front(); }
  const Lane& next() { return lanes_[turn_++ % lanes_.size()]; }

  // What `lane` is given next waits for all that the others have been given.
  void gather_on(const Lane& lane) const {
    for (const Lane& other : lanes_) {
      if (&other == &lane) continue;
      other.reached.record(other.stream);
      other.reached.hold(lane.stream);
    }
  }
  // What the others are given next waits for all that `lane` has been given.
  void spread_from(const Lane& lane) const {
    lane.reached.record(lane.stream);
    for (const Lane& other : lanes_) {
      if (&other != &lane) lane.reached.hold(other.stream);
    }
  }

 private:
  std::vector<Lane> lanes_{1};
  std::size_t turn_ = 0;
};

}  // namespace multibeam::engine
