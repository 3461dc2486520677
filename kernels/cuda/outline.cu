#include "kernels/cuda/fused_steps.cuh"
#include "kernels/cuda/outline.h"

namespace multibeam::kernels::gpu {
namespace {

constexpr int mean_bins = Waterfall::mean_bins;
constexpr int means_in_highest = Waterfall::scale_bins / mean_bins;
constexpr int frames_per_team = 4;
constexpr int longest_frame = 16384;

// Where the parts of one series' outline lie among its values.
struct Places {
  explicit Places(const FrameShape& shape)
      : frames{shape.whole_even_frames()},
        highest{shape.length / mean_bins},
        frame_means{highest + shape.length / Waterfall::scale_bins},
        magnitude{frame_means + frames},
        end{magnitude + 1} {}

  int frames;
  int highest, frame_means, magnitude, end;  // the means come first
};

// A team owns a few frames of one series. Past the last frame it works on a copy and keeps
// nothing, so that every thread reaches the barriers.
template <int length>
__global__ void __launch_bounds__(BlockFft<length>::threads,
                                  resident_threads / BlockFft<length>::threads)
    outline_kernel(const float2* const* series, const float* __restrict__ window, Places places,
                   float* values) {
  using Fft = BlockFft<length>;
  constexpr int groups = Fft::held / mean_bins;
  constexpr int lanes = Fft::team < warp_lanes ? Fft::team : warp_lanes;
  float2* exchange = dynamic_shared<float2>();
  auto* power = reinterpret_cast<float*>(exchange + Fft::padded(threadIdx.x / Fft::team * length));
  values += blockIdx.y * places.end;
  float sums[groups] = {}, highest[groups] = {}, magnitude = 0;
#pragma unroll 1
  for (int first = blockIdx.x * Fft::transforms; first < places.frames;
       first += gridDim.x * Fft::transforms) {
    const int frame = first + threadIdx.x / Fft::team;
    const float weight = frame < places.frames ? 1 : 0;
    const float2* samples = series[blockIdx.y] +
                            std::size_t{1} * min(frame, places.frames - 1) * length + length / 2 +
                            Fft::member();
    float2 held[Fft::held];
#pragma unroll
    for (int i = 0; i < Fft::held; ++i) held[i] = __ldg(samples + i * Fft::team);
#pragma unroll
    for (int i = 0; i < Fft::held; ++i) {
      const float gain = weight * window[Fft::member() + i * Fft::team];
      magnitude += weight * sqrtf(power_of(held[i]));
      held[i] = {gain * held[i].x, gain * held[i].y};
    }
    Fft::template run<false>(held, exchange, 0);
    Fft::meet();
#pragma unroll
    for (int i = 0; i < Fft::held; ++i) power[Fft::member() + i * Fft::team] = power_of(held[i]);
    Fft::meet();
    float total = 0;
#pragma unroll
    for (int i = 0; i < groups; ++i) {
      const float4 four = reinterpret_cast<const float4*>(power)[Fft::member() + i * Fft::team];
      const float sum = four.x + four.y + four.z + four.w;
      highest[i] = fmaxf(fmaxf(fmaxf(four.x, four.y), fmaxf(four.z, four.w)), highest[i]);
      sums[i] += sum;
      total += sum;
    }
    Fft::meet();
    total = sum_of_lanes(total, lanes);
    if (weight > 0 && threadIdx.x % lanes == 0) {
      atomicAdd(values + places.frame_means + frame, total / length);
    }
  }
#pragma unroll
  for (int i = 0; i < groups; ++i) {
    const int group = Fft::member() + i * Fft::team;
    atomicAdd(values + group, sums[i] / (mean_bins * places.frames));
    const float most = max_of_lanes(highest[i], means_in_highest);
    if (group % means_in_highest != 0) continue;
    // Floats that are not negative sort as their bits do.
    atomicMax(reinterpret_cast<int*>(values) + places.highest + group / means_in_highest,
              __float_as_int(most));
  }
  magnitude = sum_of_lanes(magnitude) / length / places.frames;
  if (threadIdx.x % warp_lanes == 0) atomicAdd(values + places.magnitude, magnitude);
}

}  // namespace

std::vector<Outline> Outliner::run(std::span<const Complex* const> series) {
  static_assert(mean_bins == 4);
  if (shape_.length > longest_frame || !fits_whole(shape_.length, queue_.limits())) return {};
  const Places places{shape_};
  const std::size_t count = series.size() * places.end;
  clear(queue_.room(values_, count), count, queue_);
  with_length<Waterfall::shortest_outlined_length, longest_frame>(shape_.length, [&](auto fft) {
    using Fft = decltype(fft);
    const dim3 blocks(blocks_for(places.frames, frames_per_team * Fft::transforms), series.size());
    launch(outline_kernel<Fft::team * Fft::held>, {blocks, Fft::threads, Fft::shared_bytes}, queue_,
           queue_.send(series, series_), window_, places, values_.data());
  });
  const std::vector<float> values = queue_.receive<float>(values_.data(), count);
  std::vector<Outline> outlines;
  for (auto own = values.begin(); own != values.end(); own += places.end) {
    outlines.push_back({{own, own + places.highest},
                        {own + places.highest, own + places.frame_means},
                        {own + places.frame_means, own + places.magnitude},
                        own[places.magnitude]});
  }
  return outlines;
}

}  // namespace multibeam::kernels::gpu
