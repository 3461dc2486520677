#pragma once

#include <cstdint>

#include "kernels/cuda/runtime.h"
#include "kernels/follow_up.h"

namespace multibeam::kernels::gpu {

struct FollowList {
  Followed* items;
  std::uint32_t* count;
};

// A model's best sum so far, above the complement of its offset's number, so that the first of
// equals wins.
using BestOffset = unsigned long long;

// One stage of the follow-up, as a product of the models' points and the offsets' templates on the
// tensor cores. Each factor is the sum of two halves, so the product is within 2^-20 of float32's.
class OffsetSearch {
 public:
  OffsetSearch(const Framing& shape, const FollowStage& stage);

  static std::size_t own_bytes(const FollowStage& stage);
  // `best` starts at zero.
  void run(const float2* frames, FollowList models, BestOffset* best, int multiprocessors,
           cudaStream_t stream) const;

 private:
  Framing shape_;
  int segments_, offsets_;
  DeviceBuffer<uint4> templates_;
};

}  // namespace multibeam::kernels::gpu
