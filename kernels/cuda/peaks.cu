#include <algorithm>

#include "kernels/cuda/hit_sink.cuh"
#include "kernels/cuda/launch.cuh"
#include "kernels/cuda/peaks.h"

namespace multibeam::kernels::gpu {
namespace {

constexpr int threads = 128;
constexpr int bins_per_thread = 128;

__device__ float over_mean(float power, const SumMax& spectrum, const Batch& batch) {
  return power / (spectrum.sum / static_cast<float>(batch.fft_length));
}

__device__ void emit_peak(Detector detector, const Batch& batch, std::size_t spectrum, int bin,
                          float power, bool reported, const HitSink& sink) {
  Hit hit = make_hit(detector, batch, spectrum / batch.spectra, bin, spectrum % batch.spectra,
                     power, reported);
  hit.mean_power = 1;
  emit(sink, hit);
}

// `team` threads own one spectrum. Nearly all leave at once, as few spectra pass the threshold.
__global__ void peaks_kernel(Detector detector, Batch batch, const SumMax* sum_max,
                             PowerArray array, PeakRule rule, int team, HitSink sink) {
  const std::size_t spectrum = thread_in_grid() / team;
  if (spectrum >= batch.all_spectra()) return;
  const int member = thread_in_grid() % team;
  const SumMax found = sum_max[spectrum];
  const float highest = over_mean(found.peak, found, batch);
  const bool reported = highest > rule.threshold;
  if (member == 0) {
    const bool is_best =
        contends(sink, batch.block_of(spectrum / batch.spectra), detector, highest);
    if (reported ? !rule.every_peak : is_best) {
      emit_peak(detector, batch, spectrum, found.bin, highest, reported, sink);
    }
  }
  if (!reported || !rule.every_peak) return;
  const float* values = array.values + spectrum * batch.fft_length;
  const auto at_bin = [&](int bin) {
    return values[array.position_of(bin & (batch.fft_length - 1))];
  };
  for (int position = member; position < batch.fft_length; position += team) {
    const float value = values[position];
    const float power = over_mean(value, found, batch);
    if (!(power > rule.threshold)) continue;
    const int bin = array.bin_at(position);
    if (bin >= rule.first_bin && value > at_bin(bin - 1) && value >= at_bin(bin + 1)) {
      emit_peak(detector, batch, spectrum, bin, power, true, sink);
    }
  }
}

void find_peaks(Detector detector, const Batch& batch, const SumMax* sum_max,
                const PowerArray& power, const PeakRule& rule, const HitSink& sink,
                cudaStream_t stream) {
  const int team = rule.every_peak ? std::max(batch.fft_length / bins_per_thread, 1) : 1;
  launch(peaks_kernel, {blocks_for(batch.all_spectra() * team, threads), threads}, stream, detector,
         batch, sum_max, power, rule, team, sink);
}

}  // namespace

void find_spikes(const Batch& batch, const SumMax* sum_max, const PowerArray& power,
                 const PeakRule& rule, const HitSink& sink, cudaStream_t stream) {
  find_peaks(Detector::spike, batch, sum_max, power, rule, sink, stream);
}

void find_autocorrelations(const Batch& batch, const SumMax* lags, const PeakRule& rule,
                           const HitSink& sink, cudaStream_t stream) {
  find_peaks(Detector::autocorr, batch, lags, {}, rule, sink, stream);
}

}  // namespace multibeam::kernels::gpu
