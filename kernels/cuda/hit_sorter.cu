#include <thrust/iterator/counting_iterator.h>
#include <thrust/iterator/transform_iterator.h>

#include <algorithm>
#include <cub/device/device_merge_sort.cuh>
#include <cub/device/device_select.cuh>

#include "kernels/cuda/hit_sink.cuh"
#include "kernels/cuda/hit_sorter.h"
#include "kernels/hit_order.h"

namespace multibeam::kernels::gpu {
namespace {

// Hits are large, so their numbers are sorted. Inlined, this would fill the instruction cache.
struct InSearchOrder {
  const Hit* hits;

  __device__ __noinline__ bool operator()(int one, int other) const {
    return comes_before(hits[one], hits[other]);
  }
};

__host__ __device__ bool is_reported_in_window_of(const Hit& hit, const Hit& pulse) {
  return hit.detector == Detector::pulse && hit.reported && hit.pass == pulse.pass &&
         hit.polarization == pulse.polarization && hit.bin == pulse.bin && hit.place == pulse.place;
}

// By height over the limit, and then by the order of the folds.
__host__ __device__ bool is_stronger_pulse(const Hit& one, const Hit& other) {
  const float own = one.pulse.limit - 1 - one.power;
  const float theirs = other.pulse.limit - 1 - other.power;
  if (own != theirs) return own < theirs;
  if (one.pulse.first_adds != other.pulse.first_adds) {
    return one.pulse.first_adds < other.pulse.first_adds;
  }
  return one.pulse.span > other.pulse.span;
}

// The hit of a rank. A window's reported pulses are neighbours there.
struct HitOfRank {
  const Hit* hits;
  const int* order;
  int count;

  __host__ __device__ Hit operator()(int rank) const {
    Hit hit = hits[order[rank]];
    if (hit.detector != Detector::pulse) return hit;
    for (int step = -1; step <= 1; step += 2) {
      for (int near = rank + step; hit.reported && near >= 0 && near < count; near += step) {
        const Hit& rival = hits[order[near]];
        if (!is_reported_in_window_of(rival, hit)) break;
        hit.reported = !is_stronger_pulse(rival, hit);
      }
    }
    return hit;
  }
};

// Which Gaussian is best depends on their order, so the host decides that.
struct Matters {
  HitSink sink;

  __device__ bool operator()(const Hit& hit) const {
    return hit.reported || hit.detector == Detector::gaussian ||
           hit.score >= *best_score_in(sink, hit.pass / sink.passes_per_block, hit.detector);
  }
};

// With no `work`, these two only say how much they need.
std::size_t sort(const Hit* hits, int count, int* order, void* work, std::size_t work_bytes,
                 cudaStream_t stream) {
  check(cub::DeviceMergeSort::SortKeysCopy(work, work_bytes, thrust::counting_iterator<int>{0},
                                           order, count, InSearchOrder{hits}, stream),
        "sorting hits");
  return work_bytes;
}

std::size_t compact(const HitOfRank& sorted, const HitSink& sink, Hit* kept, int* kept_count,
                    void* work, std::size_t work_bytes, cudaStream_t stream) {
  const auto hits = thrust::make_transform_iterator(thrust::counting_iterator<int>{0}, sorted);
  check(cub::DeviceSelect::If(work, work_bytes, hits, kept, kept_count, sorted.count, Matters{sink},
                              stream),
        "compacting hits");
  return work_bytes;
}

std::size_t work_bytes_for(std::size_t most_hits) {
  const auto count = static_cast<int>(most_hits);
  return std::max(sort(nullptr, count, nullptr, nullptr, 0, nullptr),
                  compact({.count = count}, {}, nullptr, nullptr, nullptr, 0, nullptr));
}

}  // namespace

HitSorter::HitSorter(std::size_t most_hits)
    : order_{most_hits}, kept_{most_hits}, work_{work_bytes_for(most_hits)} {}

std::size_t HitSorter::memory_bytes(std::size_t most_hits) {
  return most_hits * (sizeof(int) + sizeof(Hit)) + work_bytes_for(most_hits);
}

void HitSorter::run(const HitSink& sink, int count, int* kept_count, cudaStream_t stream) const {
  sort(sink.hits, count, order_.data(), work_.data(), work_.size(), stream);
  compact({sink.hits, order_.data(), count}, sink, kept_.data(), kept_count, work_.data(),
          work_.size(), stream);
}

}  // namespace multibeam::kernels::gpu
