#include <algorithm>

#include "kernels/cuda/carriers.h"
#include "kernels/cuda/hit_sink.cuh"
#include "kernels/cuda/launch.cuh"

namespace multibeam::kernels::gpu {
namespace {

constexpr int threads = 128;
constexpr int bins_per_thread = 4;
constexpr int slopes_per_sweep = 8;

struct Track {
  float sum = -1;
  int slope_bins = 0;

  // Slopes come in rising order. The least steep of equal tracks wins.
  __device__ void consider(const Track& other) {
    const bool less_steep = abs(other.slope_bins) < abs(slope_bins);
    if (other.sum > sum || (other.sum == sum && less_steep)) *this = other;
  }
};

// A thread owns four bins of one row. Each sweep through the spectra sums several neighbouring
// slopes, whose values lie side by side and so come from the first-level cache.
template <int slopes>
__global__ void __launch_bounds__(threads)
    carriers_kernel(Batch batch, PowerArray power, CarrierRule rule, const int* __restrict__ shifts,
                    HitSink sink) {
  const int index = static_cast<int>(thread_in_grid());
  if (index >= batch.fft_length / bins_per_thread) return;
  const int spacing = power.row_length / bins_per_thread;
  const int row = index / spacing;
  const int column = index % spacing;
  const int series = blockIdx.y * batch.polarizations;

  Track best[bins_per_thread];
  for (int first = -rule.steepest_slope_bins; first <= rule.steepest_slope_bins; first += slopes) {
    float sums[slopes][bins_per_thread] = {};
    const float* values = power.values + series * batch.samples();
    for (int polarization = 0; polarization < batch.polarizations; ++polarization) {
#pragma unroll slopes> 1 ? 1 : 4
      for (int spectrum = 0; spectrum < batch.spectra; ++spectrum, values += batch.fft_length) {
#pragma unroll
        for (int slope = 0; slope < slopes; ++slope) {
          const int shifted = row + (slopes > 1 ? shifts[spectrum * slopes + slope] : 0);
          const float* in_row = values + (shifted & ((1 << power.row_bits) - 1)) * power.row_length;
          const unsigned start = column + (shifted >> power.row_bits);
#pragma unroll
          for (int i = 0; i < bins_per_thread; ++i) {
            sums[slope][i] += __ldg(in_row + ((start + i * spacing) & (power.row_length - 1)));
          }
        }
      }
    }
    shifts += batch.spectra * slopes;
#pragma unroll
    for (int slope = 0; slope < slopes; ++slope) {
#pragma unroll
      for (int i = 0; i < bins_per_thread; ++i) {
        best[i].consider({sums[slope][i], first + slope});
      }
    }
  }

  const float noise_sum =
      rule.noise_power * static_cast<float>(batch.spectra * batch.polarizations);
#pragma unroll
  for (int i = 0; i < bins_per_thread; ++i) {
    const int bin = ((column + i * spacing) << power.row_bits) + row;
    if (bin < batch.first_bin) continue;
    const float mean = best[i].sum / noise_sum;
    const bool is_best = contends(sink, Detector::carrier, mean);
    if (!is_best && !(mean > rule.threshold)) continue;
    Hit hit = make_hit(Detector::carrier, batch, series, bin, 0, mean, mean > rule.threshold);
    hit.mean_power = 1;
    hit.carrier = {best[i].slope_bins};
    emit(sink, hit);
  }
}

}  // namespace

// The last sweep is filled up with the steepest slope again, and a copy never beats its original.
std::vector<int> carrier_shifts(const CarrierRule& rule) {
  const int steepest = rule.steepest_slope_bins;
  std::vector<int> shifts;
  for (int first = -steepest; first <= steepest && steepest > 0; first += slopes_per_sweep) {
    for (int spectrum = 0; spectrum < rule.spectra; ++spectrum) {
      for (int slope = first; slope < first + slopes_per_sweep; ++slope) {
        shifts.push_back(track_shift(std::min(slope, steepest), spectrum, rule.spectra));
      }
    }
  }
  return shifts;
}

void find_carriers(const Batch& batch, const PowerArray& power, const CarrierRule& rule,
                   const int* shifts, const HitSink& sink, cudaStream_t stream) {
  const dim3 blocks(blocks_for(batch.fft_length / bins_per_thread, threads), batch.pass_count);
  launch(rule.steepest_slope_bins > 0 ? carriers_kernel<slopes_per_sweep> : carriers_kernel<1>,
         {blocks, threads}, stream, batch, power, rule, shifts, sink);
}

}  // namespace multibeam::kernels::gpu
