#pragma once

#include <cmath>
#include <complex>
#include <numbers>

namespace multibeam::kernels {

// Multiplies one sample after another by a drifting tone, on the host. The tone's phase at sample n
// is frequency·n + drift·n²/2 turns.
class ChirpMixer {
 public:
  ChirpMixer(double turns_per_sample, double turns_per_sample_squared, double first_sample)
      : phase_{turned((turns_per_sample + turns_per_sample_squared * first_sample / 2) *
                      first_sample)},
        step_{turned(turns_per_sample + turns_per_sample_squared * (first_sample + 0.5))},
        bend_{turned(turns_per_sample_squared)} {}

  std::complex<float> operator()(std::complex<float> sample) {
    sample *= std::complex<float>{phase_};
    phase_ *= step_;
    step_ *= bend_;
    return sample;
  }

 private:
  static std::complex<double> turned(double turns) {
    return std::polar(1.0, 2 * std::numbers::pi * (turns - std::round(turns)));
  }

  std::complex<double> phase_, step_, bend_;
};

}  // namespace multibeam::kernels
