// Hides a drifting tone in noise, and finds it again.
#include <multibeam/multibeam.h>

#include <cstdio>
#include <numbers>
#include <random>

int main() {
  constexpr double sample_rate_hz = 8192;
  constexpr double offset_hz = 1000;
  constexpr double drift_hz_s = 0.5;

  std::mt19937 generator{1};
  std::normal_distribution<float> noise;
  std::vector<std::complex<float>> samples(1 << 18);
  for (std::size_t index = 0; index < samples.size(); ++index) {
    const double time_s = static_cast<double>(index) / sample_rate_hz;
    const double turns = (offset_hz + drift_hz_s * time_s / 2) * time_s;
    samples[index] = {noise(generator), noise(generator)};
    samples[index] += std::complex<float>{std::polar(0.04, 2 * std::numbers::pi * turns)};
  }

  multibeam::SearchOptions options;
  options.sample_rate_hz = sample_rate_hz;
  options.center_frequency_hz = 1420e6;
  options.settings = {"kinds=carrier", "max_drift_hz_s=2"};
  try {
    for (const multibeam::Detection& found : multibeam::search_samples(samples, options)) {
      std::printf("%.0f Hz, %+.1f Hz/s\n", found.start_frequency_hz, found.drift_hz_s);
    }
  } catch (const std::exception& error) {
    std::fprintf(stderr, "%s\n", error.what());
    return 1;
  }
}
