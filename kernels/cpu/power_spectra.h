#pragma once

#include <span>

#include "kernels/cpu/fft_loops.h"
#include "kernels/cpu/spectra.h"

namespace multibeam::kernels::cpu {

// Takes spectra of one length, a power of two, through chirp, FFT, power and sum/max. Each is read
// once and stays in the cache until its power is written. Many threads may run it.
class PowerSpectra {
 public:
  explicit PowerSpectra(int length);

  // As power_sum_max(), for the spectra from `samples.first` on. `work` is aligned, and has
  // work_values() for as many spectra.
  void run(ChirpedSamples samples, int first_bin, float* power, std::size_t pitch,
           std::span<SumMax> totals, Complex* work) const;

  [[nodiscard]] std::size_t work_values(std::size_t spectra) const {
    return (is_fused() ? 1 : 1 + spectra) * length_;
  }

 private:
  // A shorter spectrum cannot fill a square of vectors.
  [[nodiscard]] bool is_fused() const { return loops_.lanes > 1 && tables_.width == loops_.lanes; }

  int length_;
  FftLoops loops_ = best_fft_loops();
  FftTables tables_;
};

}  // namespace multibeam::kernels::cpu
