#include <algorithm>
#include <cmath>

#include "kernels/cuda/gaussian_curve.cuh"
#include "kernels/cuda/gaussians.h"
#include "kernels/cuda/hit_sink.cuh"

namespace multibeam::kernels::gpu {
namespace {

constexpr int threads = 128;
constexpr int most_rows_per_point = 2;

// [series][point][row][position], where a point is the sum of its one or two rows.
struct Points {
  const float* values;
  int rows;
  int fft_length;
  int count;

  // `column` is series · fft_length + position.
  __device__ const float* start_of(std::size_t column) const {
    const std::size_t position = column & (fft_length - 1);
    return values + (column - position) * count * rows + position;
  }
  __device__ float at(const float* start, int point) const {
    const float* first = start + point * rows * fft_length;
    return first[0] + (rows > 1 ? first[fft_length] : 0.0F);
  }
};

// A thread owns one point of one bin.
__global__ void sum_points_kernel(const float* __restrict__ power, std::size_t count,
                                  int fft_length, int spectra_per_point, float* points) {
  const std::size_t index = thread_in_grid();
  if (index >= count) return;
  const std::size_t position = index & (fft_length - 1);
  power += (index - position) * spectra_per_point + position;
  float sum = 0;
#pragma unroll 8
  for (int spectrum = 0; spectrum < spectra_per_point; ++spectrum) {
    sum += power[spectrum * fft_length];
  }
  points[index] = sum;
}

// A thread owns one bin, and lists it if peak / mean may reach the bar at some offset. Running
// sums bound the baseline and the peak of several offsets in four reads. `gain` is 1 + the bar's
// ratio, times the least that the peak's weights add up to.
template <int rows>
__global__ void __launch_bounds__(threads, 6)
    screen_kernel(Points points, std::size_t columns, GaussianRule rule, float gain,
                  WorkList work) {
  constexpr int loads_in_flight = 32 / rows;
  constexpr int offsets_at_once = 4;
  constexpr float slack = 1e-5F;  // of the total: well over the running sums' rounding
  const std::size_t column = thread_in_grid();
  if (column >= columns) return;
  float* own_sums = dynamic_shared<float>() + threadIdx.x;
  const auto sum_before = [&](int point) -> float& { return own_sums[point * blockDim.x]; };

  const float* start = points.start_of(column);
  float total = 0;
  float highest = 0;
  sum_before(0) = 0;
  for (int first = 0; first < rule.points; first += loads_in_flight) {
    float loaded[loads_in_flight] = {};
    for (int row = 0; row < rows; ++row) {
      const float* values = start + (first * rows + row) * points.fft_length;
#pragma unroll
      for (int i = 0; i < loads_in_flight; ++i) {
        if (first + i < rule.points) loaded[i] += values[i * rows * points.fft_length];
      }
    }
#pragma unroll
    for (int i = 0; i < loads_in_flight; ++i) {
      total += loaded[i];
      highest = fmaxf(highest, loaded[i]);
      if (first + i < rule.points) sum_before(first + i + 1) = total;
    }
  }
  if (!(highest * rule.points > (rule.power_threshold - slack * rule.points) * total)) return;

  const auto sum_around = [&](int first, int last, int reach) {
    return sum_before(min(last + reach + 1, rule.points)) - sum_before(max(first - reach, 0));
  };
  // What the weighted sum must reach at any offset from `first` to `last`. The baseline has the
  // most points at an end of that range.
  const auto needed = [&](int first, int last) {
    const int reach = 2 * rule.half_width;
    const auto baseline_points = [&](int offset) {
      return max(offset - reach, 0) + max(rule.points - 1 - offset - reach, 0);
    };
    const float baseline = total * (1 - slack) - sum_around(first, last, reach);
    return __fdividef(gain * baseline, max(baseline_points(first), baseline_points(last)));
  };
  for (int first = rule.edge; first < rule.points - rule.edge; first += offsets_at_once) {
    const int last = min(first + offsets_at_once, rule.points - rule.edge) - 1;
    if (sum_around(first, last, rule.half_width) < needed(first, last)) continue;
    for (int offset = first; offset <= last; ++offset) {
      const float bar = needed(offset, offset);
      if (sum_around(offset, offset, rule.half_width) < bar) continue;
      float weighted = total * slack;
      for (int point = max(offset - rule.half_width, 0);
           point <= min(offset + rule.half_width, rule.points - 1); ++point) {
        const float distance = __fdividef(point - offset, rule.sigma);
        weighted += sum_around(point, point, 0) * __expf(-0.693F * distance * distance);
      }
      if (weighted >= bar) return append(work, column);
    }
  }
}

__device__ void emit_fit(Hit hit, const Curve& curve, const GaussianBar& bar, const HitSink& sink) {
  const GaussianRule& rule = curve.rule;
  hit.score = static_cast<float>(
      gaussian_evidence(rule.points, hit.gaussian.chisqr, hit.gaussian.null_chisqr) -
      rule.score_at_thresholds);
  if (!hit.reported && !(hit.score > bar.score)) return;
  // A reported fit scores at least 0. So one that is plainly lower matters only if none is
  // reported, and then only if it is the highest.
  constexpr float past_rounding = -0.01F;
  if (!hit.reported && hit.score < past_rounding &&
      !contends(sink, 0, Detector::gaussian, hit.score - gaussian_score_floor)) {
    return;
  }
  std::uint8_t* profile = reserve_profile(sink, hit, rule.points);
  for (int point = 0; profile != nullptr && point < rule.points; ++point) {
    profile[point] =
        static_cast<std::uint8_t>(255 * curve.values[point] / hit.gaussian.max_power + 0.5F);
  }
  emit(sink, hit);
}

// A warp owns one listed bin at a time, and a lane one offset.
__global__ void __launch_bounds__(threads)
    fit_kernel(Batch batch, PowerArray power, Points points, GaussianRule rule, GaussianBar bar,
               WorkList work, HitSink sink) {
  const Curve curve = Curve::in_shared_memory(rule);
  const float least_ratio = fmaxf(rule.peak_threshold / 3, bar.peak_ratio);

  for (unsigned item = thread_in_grid() / warp_lanes; item < *work.count;
       item += gridDim.x * threads / warp_lanes) {
    const unsigned column = work.items[item];
    const int bin = power.bin_at(column % batch.fft_length);
    const float* start = points.start_of(column);
    const float highest = curve.load([&](int point) { return points.at(start, point); }).highest;
    if (bin < batch.first_bin || !(highest > rule.power_threshold)) continue;
    const Curve::Levels probe = curve.levels_at(curve.probe_offset());
    if (!(probe.peak / probe.mean >= rule.peak_threshold / 6)) continue;

    curve.fit(least_ratio, [&](int offset, Curve::Levels own, float2 chi) {
      if (!(chi.x <= rule.chisqr_threshold) || chi.y < bar.null_chisqr) return;
      const bool reported =
          own.peak / own.mean >= rule.peak_threshold && chi.y >= rule.null_chisqr_threshold;
      Hit hit = make_hit(Detector::gaussian, batch, column / batch.fft_length, bin, offset,
                         own.peak, reported);
      hit.mean_power = own.mean;
      hit.gaussian = {chi.x, chi.y, highest};
      emit_fit(hit, curve, bar, sink);
    });
  }
}

// The peak's weights add up to least where the edge cuts them short.
float least_core_weight(const GaussianRule& rule) {
  float least = INFINITY;
  for (const int offset : {rule.edge, rule.points - rule.edge - 1}) {
    float sum = 0;
    for (int point = std::max(offset - rule.half_width, 0);
         point <= std::min(offset + rule.half_width, rule.points - 1); ++point) {
      sum += gaussian_weight(point - offset, rule.sigma);
    }
    least = std::min(least, sum);
  }
  return least;
}

}  // namespace

std::size_t gaussian_point_count(const GaussianRule& rule, int fft_length) {
  const bool summed = rule.spectra_per_point > most_rows_per_point;
  return summed ? static_cast<std::size_t>(rule.points) * fft_length : 0;
}

void find_gaussians(const Batch& batch, const PowerArray& power, const GaussianRule& rule,
                    const GaussianBar& bar, float* points, const WorkList& work,
                    const HitSink& sink, const DeviceLimits& limits, cudaStream_t stream) {
  Points source{power.values, rule.spectra_per_point, batch.fft_length, rule.points};
  if (const std::size_t count = batch.series() * gaussian_point_count(rule, batch.fft_length)) {
    launch(sum_points_kernel, {blocks_for(count, threads), threads}, stream, power.values, count,
           batch.fft_length, rule.spectra_per_point, points);
    source.values = points;
    source.rows = 1;
  }

  const std::size_t columns = static_cast<std::size_t>(batch.series()) * batch.fft_length;
  const std::size_t sums_bytes = (rule.points + 1) * sizeof(float);
  const int screeners = static_cast<int>(std::min<std::size_t>(threads, (40 << 10) / sums_bytes));
  const float gain = 0.9999F * (1 + bar.peak_ratio) * least_core_weight(rule);
  launch(source.rows == 1 ? screen_kernel<1> : screen_kernel<most_rows_per_point>,
         {blocks_for(columns, screeners), screeners, screeners * sums_bytes}, stream, source,
         columns, rule, gain, work);

  const std::size_t curves_bytes = Curve::shared_bytes(rule, threads);
  launch(fit_kernel, {4 * static_cast<unsigned>(limits.multiprocessors), threads, curves_bytes},
         stream, batch, power, source, rule, bar, work, sink);
}

}  // namespace multibeam::kernels::gpu
