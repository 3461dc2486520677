#include "kernels/cpu/power_spectra.h"

namespace multibeam::kernels::cpu {

PowerSpectra::PowerSpectra(int length) : length_{length}, tables_{length, loops_.lanes} {}

void PowerSpectra::run(ChirpedSamples samples, int first_bin, float* power, std::size_t pitch,
                       std::span<SumMax> totals, Complex* work) const {
  auto* fft_work = reinterpret_cast<float*>(work);
  if (!is_fused()) {
    const std::span spectra{work + length_, totals.size() * length_};
    dechirp(samples.real, samples.imag, samples.factor, samples.first, spectra);
    for (std::size_t start = 0; start < spectra.size(); start += length_) {
      loops_.transform(tables_, false, &spectra[start], &spectra[start], fft_work);
    }
    power_sum_max(spectra.data(), length_, first_bin, power, pitch, totals);
    return;
  }
  for (SumMax& total : totals) {
    loops_.chirped_power(tables_, samples, power, fft_work);
    const std::span<const float> row(power, length_);
    total = sum_max(row);
    if (first_bin > 0 && total.max == row[0]) total.max = sum_max(row.subspan(first_bin)).max;
    samples.first += length_;
    power += pitch;
  }
}

}  // namespace multibeam::kernels::cpu
