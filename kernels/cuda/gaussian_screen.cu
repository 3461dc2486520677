// Whether peak / mean reaches a bar at some offset is the sign of a weighted sum of a bin's points.
// So the tensor cores multiply the rough power by a matrix with one such *filter* for each offset,
// and the few bins that are left are fitted with lenient thresholds.

#include <algorithm>

#include "kernels/cuda/gaussian_curve.cuh"
#include "kernels/cuda/hit_sink.cuh"
#include "kernels/cuda/suspects.cuh"
#include "kernels/cuda/tensor.cuh"

namespace multibeam::kernels::gpu {
namespace {

constexpr int threads = 128;
constexpr int points = screened_gaussian_points;
// The FFT's errors follow a spectrum's mean power, and so would swamp a bin that is darker.
constexpr float darkest_share = 1.0F / 16;

__device__ float darkest_point(const Batch& batch) {
  return darkest_share * rough_sample_power * batch.samples() / points;
}

// A block owns one filter, and a thread one point. Spare filters repeat the last offset.
__global__ void filters_kernel(GaussianRule rule, float ratio, __half* filters) {
  const int offset = min(rule.edge + static_cast<int>(blockIdx.x), points - rule.edge - 1);
  const int distance = abs(static_cast<int>(threadIdx.x) - offset);
  const int baseline_points = __syncthreads_count(distance > 2 * rule.half_width);
  float core_weight = 0;
  for (int point = max(offset - rule.half_width, 0);
       point <= min(offset + rule.half_width, points - 1); ++point) {
    core_weight += gaussian_weight(point - offset, rule.sigma);
  }
  float weight = 0;
  if (distance <= rule.half_width) weight = gaussian_weight(distance, rule.sigma) / core_weight;
  if (distance > 2 * rule.half_width) weight = -(1 + ratio) / baseline_points;
  filters[blockIdx.x * points + threadIdx.x] = __float2half(weight);
}

constexpr int held_bins = 4;
constexpr int held_points = points / 4;

// Takes words of two positions. Leaves two neighbouring points in each, the positions taking turns.
__device__ __forceinline__ void load_points(HalfPair (&values)[held_bins][held_points],
                                            const HalfPair* power, int row_words, int rows) {
  __half2 sums[held_points][held_bins];
  const auto add_row = [&](int row, auto add) {
#pragma unroll
    for (int point = 0; point < held_points; ++point) {
      const uint4 loaded =
          __ldg(reinterpret_cast<const uint4*>(power + (point * rows + row) * row_words));
#pragma unroll
      for (int bin = 0; bin < held_bins; ++bin) {
        add(sums[point][bin], reinterpret_cast<const __half2*>(&loaded)[bin]);
      }
    }
  };
  add_row(0, [](__half2& sum, __half2 value) { sum = value; });
#pragma unroll 1
  for (int row = 1; row < rows; ++row) {
    add_row(row, [](__half2& sum, __half2 value) { sum += value; });
  }
#pragma unroll
  for (int bin = 0; bin < held_bins; ++bin) {
    auto* pairs = reinterpret_cast<__half2*>(values[bin]);
#pragma unroll
    for (int point = 0; point < held_points; point += 2) {
      pairs[point] = __lows2half2(sums[point][bin], sums[point + 1][bin]);
      pairs[point + 1] = __highs2half2(sums[point][bin], sums[point + 1][bin]);
    }
  }
}

// Four lanes own eight positions of a series, and each of them a quarter of the points. An item of
// work is series · fft_length + position.
__global__ void __launch_bounds__(threads, 4)
    filter_kernel(Batch batch, const HalfPair* power, GaussianRule rule,
                  const uint2* __restrict__ filters, WorkList work) {
  constexpr int steps = held_points / 4;
  constexpr HalfPair ones = 0x3C003C00;
  const int quarter = threadIdx.x % 4;
  const unsigned word = blockIdx.x * threads + threadIdx.x - quarter;
  HalfPair values[held_bins][held_points];
  load_points(values, power + (4 * blockIdx.y + quarter) * batch.samples() / 8 + word,
              batch.fft_length / 2, rule.spectra_per_point);

  float2 highest[held_bins] = {};
  filters += threadIdx.x % warp_lanes * steps;
#pragma unroll 1
  for (int offset = rule.edge; offset < points - rule.edge; offset += 8) {
    float4 sums[held_bins] = {};
#pragma unroll
    for (int step = 0; step < steps; ++step) {
      const uint2 filter = filters[step];
#pragma unroll
      for (int bin = 0; bin < held_bins; ++bin) {
        multiply_add(sums[bin], values[bin] + 4 * step, filter);
      }
    }
#pragma unroll
    for (int bin = 0; bin < held_bins; ++bin) {
      highest[bin].x = fmaxf(highest[bin].x, fmaxf(sums[bin].x, sums[bin].y));
      highest[bin].y = fmaxf(highest[bin].y, fmaxf(sums[bin].z, sums[bin].w));
    }
    filters += warp_lanes * steps;
  }

  const float darkest_total = points * darkest_point(batch);
  unsigned listed = 0;
#pragma unroll
  for (int bin = 0; bin < held_bins; ++bin) {
    float4 totals{};
#pragma unroll
    for (int step = 0; step < steps; ++step) {
      multiply_add(totals, values[bin] + 4 * step, {ones, ones});
    }
    listed |= (highest[bin].x > 0 || totals.x < darkest_total) << 2 * bin;
    listed |= (highest[bin].y > 0 || totals.z < darkest_total) << (2 * bin + 1);
  }
  listed = reduce_lanes(listed, 4, [](unsigned a, unsigned b) { return a | b; });
  for (; quarter == 0 && listed != 0; listed &= listed - 1) {
    append(work, blockIdx.y * batch.fft_length + 2 * word + __ffs(listed) - 1);
  }
}

// A warp owns one listed bin at a time. Gates that only leave bins out are not applied.
__global__ void __launch_bounds__(threads)
    fit_kernel(Batch batch, const __half* power, GaussianRule rule, GaussianBar bar, WorkList work,
               Suspects suspects) {
  const Curve curve = Curve::in_shared_memory(rule);
  for (unsigned item = thread_in_grid() / warp_lanes; item < *work.count;
       item += gridDim.x * threads / warp_lanes) {
    const unsigned place = work.items[item];
    const unsigned series = place / batch.fft_length;
    const __half* first = power + series * batch.samples() + place % batch.fft_length;
    const Curve::Scale scale = curve.load([&](int point) {
      float sum = 0;
      for (int row = 0; row < rule.spectra_per_point; ++row) {
        sum += __half2float(first[(point * rule.spectra_per_point + row) * batch.fft_length]);
      }
      return sum;
    });
    bool matters = !(scale.mean >= darkest_point(batch));
    curve.fit(bar.peak_ratio, [&](int, Curve::Levels levels, float2 chi) {
      const float chisqr = chi.x * lenient;
      const float null_chisqr = chi.y / lenient;
      matters |= !(levels.mean * scale.mean >= darkest_point(batch));
      if (chisqr > rule.chisqr_threshold || null_chisqr < bar.null_chisqr) return;
      matters |=
          (1 + levels.peak / levels.mean >= lenient * (1 + rule.peak_threshold) &&
           null_chisqr >= rule.null_chisqr_threshold) ||
          gaussian_evidence(points, chisqr, null_chisqr) - rule.score_at_thresholds > bar.score;
    });
    if (matters) suspect(suspects, batch, series / batch.polarizations);
  }
}

}  // namespace

void screen_gaussians(const Batch& batch, const HalfPair* power, const GaussianRule& rule,
                      const GaussianBar& bar, HalfPair* filters, const WorkList& work,
                      const Suspects& suspects, const DeviceLimits& limits, cudaStream_t stream) {
  GaussianBar lowered = bar;
  lowered.peak_ratio = lenient * (1 + std::max(bar.peak_ratio, rule.peak_threshold / 3)) - 1;
  launch(filters_kernel, {points, points}, stream, rule, lowered.peak_ratio,
         reinterpret_cast<__half*>(filters));
  launch(filter_kernel, {dim3(batch.fft_length / 2 / threads, batch.series()), threads}, stream,
         batch, power, rule, reinterpret_cast<const uint2*>(filters), work);
  launch(fit_kernel,
         {8 * static_cast<unsigned>(limits.multiprocessors), threads,
          Curve::shared_bytes(rule, threads)},
         stream, batch, reinterpret_cast<const __half*>(power), rule, lowered, work, suspects);
}

}  // namespace multibeam::kernels::gpu
