#pragma once

#include "kernels/cuda/warp.cuh"
#include "kernels/slab/kernels.h"
#include "kernels/slab/scalars.h"

// A warp's lanes, for the bodies in kernels/slab. The twin of kernels/cpu/lanes-inl.h.
//
// Every lane of a warp follows the same path, and holds the same single values. A team is a thread
// block, whose warps all do so too, except within their own shares of a loop.

#define LANES_TARGET cuda
#define LANES_INLINE __device__ __forceinline__
#define LANES_MEMBER __device__ __forceinline__
#define LANES_FUNCTION inline __device__ __noinline__
#define LANES_UNROLL _Pragma("unroll 4")
#define LANES_UNROLL_ALL _Pragma("unroll")

namespace multibeam::kernels::slab::cuda {

static_assert(lane_count == gpu::warp_lanes);

using Lanes = float;
using Mask = bool;
inline constexpr int lanes_at_once = cells_per_bin / lane_count;

LANES_INLINE int own_lane() { return static_cast<int>(threadIdx.x % lane_count); }
LANES_INLINE Lanes lane_numbers() { return static_cast<float>(own_lane()); }

LANES_INLINE Lanes whole_part(Lanes a) { return floorf(a); }
LANES_INLINE Mask is_finite(Lanes a) { return is_number(a); }
LANES_INLINE Lanes select(Mask mask, Lanes yes, Lanes no) { return mask ? yes : no; }
LANES_INLINE Lanes keep(Mask mask, Lanes a) { return mask ? a : 0; }

LANES_INLINE Lanes load(const float* from) { return from[own_lane()]; }
LANES_INLINE void store(Lanes a, float* to) { to[own_lane()] = a; }

LANES_INLINE void store_first(Lanes a, int count, float* to) {
  if (own_lane() < count) store(a, to);
}

LANES_INLINE void load_pairs(const float* from, Lanes& even, Lanes& odd) {
  const float2 pair = reinterpret_cast<const float2*>(from)[own_lane()];
  even = pair.x;
  odd = pair.y;
}

LANES_INLINE void store_pairs(Lanes even, Lanes odd, float* to) {
  reinterpret_cast<float2*>(to)[own_lane()] = {even, odd};
}

LANES_INLINE float lane_of(Lanes a, int lane) { return __shfl_sync(gpu::all_lanes, a, lane); }
LANES_INLINE bool all(Mask mask) { return __all_sync(gpu::all_lanes, mask); }
LANES_INLINE float highest(Lanes a) { return gpu::max_of_lanes(a); }
LANES_INLINE float sum(Lanes a) { return gpu::sum_of_lanes(a); }

LANES_INLINE int first_lane(Mask mask) {
  return __clz(__brev(__ballot_sync(gpu::all_lanes, mask)));
}

LANES_INLINE int first_share() { return static_cast<int>(threadIdx.x / lane_count); }
inline constexpr int share_step = team_size;

// Lets a lane read what the others of its warp have stored.
LANES_INLINE void settle() { __syncwarp(); }

template <class Value>
LANES_INLINE void put(const Value& value, Value& to) {
  if (own_lane() == 0) to = value;
}

// One value from each share, which all can read after wait(). For one use in a job.
template <class Value>
class TeamResults {
 public:
  LANES_MEMBER void set(int share, const Value& value) { put(value, values()[share]); }
  LANES_MEMBER void wait() { __syncthreads(); }
  LANES_MEMBER const Value& operator[](int share) const { return values()[share]; }

 private:
  static LANES_MEMBER Value* values() {
    __shared__ alignas(Value) char room[team_size * sizeof(Value)];
    return reinterpret_cast<Value*>(room);
  }
};

// Adds the shares' sums in their order. After total(), all can read what any share has stored.
template <int count>
class TeamSums {
 public:
  using Sums = std::array<Lanes, count>;

  LANES_MEMBER void add(int share, const Sums& sums) {
    LANES_UNROLL_ALL for (int at = 0; at < count; ++at) store(sums[at], room(share, at));
  }

  [[nodiscard]] LANES_MEMBER Sums total() const {
    __syncthreads();
    Sums sums;
    LANES_UNROLL_ALL for (int at = 0; at < count; ++at) {
      sums[at] = load(room(0, at));
      for (int share = 1; share < team_size; ++share) sums[at] += load(room(share, at));
    }
    __syncthreads();
    return sums;
  }

 private:
  static LANES_MEMBER float* room(int share, int at) {
    __shared__ float values[team_size][count][lane_count];
    return values[share][at];
  }
};

}  // namespace multibeam::kernels::slab::cuda
