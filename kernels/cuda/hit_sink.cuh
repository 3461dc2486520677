#pragma once

#include <cooperative_groups.h>
#include <cooperative_groups/reduce.h>

#include "kernels/cuda/batch.h"

namespace multibeam::kernels::gpu {

__device__ inline Hit make_hit(Detector detector, const Batch& batch, int series, int bin,
                               int place, float power, bool reported) {
  Hit hit{};
  hit.detector = detector;
  hit.reported = reported;
  hit.polarization = series % batch.polarizations;
  hit.pass = batch.passes[series / batch.polarizations].pass;
  hit.bin = bin;
  hit.place = place;
  hit.power = power;
  hit.score = power;
  return hit;
}

__device__ inline void emit(const HitSink& sink, const Hit& hit) {
  const auto slot = atomicAdd(&sink.counts->hits, 1ULL);
  if (slot < sink.hit_capacity) sink.hits[slot] = hit;
}

// Where to write the hit's profile. Null if the buffer is full; the host then runs the pass again.
__device__ inline std::uint8_t* reserve_profile(const HitSink& sink, Hit& hit, int size) {
  const auto start = atomicAdd(&sink.counts->profile_bytes, static_cast<unsigned long long>(size));
  hit.profile_start = start;
  hit.profile_size = size;
  return start + size <= sink.profile_capacity ? sink.profiles + start : nullptr;
}

__device__ inline float* best_score_in(const HitSink& sink, unsigned block, Detector detector) {
  return sink.best_scores + block * detector_count + static_cast<int>(detector);
}

// Whether a score is the highest of its kind so far. An equal one counts, as it may come earlier
// in the search order.
__device__ inline bool contends(const HitSink& sink, unsigned block, Detector detector,
                                float score) {
  float* best = best_score_in(sink, block, detector);
  if (!(score > 0 && score >= __ldcg(best))) return false;
  // Positive floats sort as their bits do. At a block's start every thread gets this far, and
  // atomics on one word take turns, so only a warp's highest goes on.
  const int bits = __float_as_int(score);
  namespace groups = cooperative_groups;
  const auto rivals = groups::labeled_partition(groups::coalesced_threads(), block);
  if (bits < groups::reduce(rivals, bits, groups::greater<int>{})) return false;
  return bits >= atomicMax(reinterpret_cast<int*>(best), bits);
}

__device__ inline void append(const WorkList& list, std::size_t item) {
  list.items[atomicAdd(list.count, 1U)] = static_cast<std::uint32_t>(item);
}

}  // namespace multibeam::kernels::gpu
