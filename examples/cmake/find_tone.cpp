// Hides a drifting tone in noise, finds it again, and reads its candidate.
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
  options.output = "detections.h5";
  options.overwrite = true;
  try {
    multibeam::search_samples(samples, options);
    multibeam::sift_files({options.output}, "candidates.h5", {.overwrite = true});
    for (const multibeam::Candidate& found : multibeam::read_candidates("candidates.h5")) {
      std::printf("%.0f Hz, %+.1f Hz/s, %s\n", found.start_frequency_hz, found.drift_hz_s,
                  found.stands_out() ? "on the shortlist" : found.flags.text().c_str());
    }
  } catch (const std::exception& error) {
    std::fprintf(stderr, "%s\n", error.what());
    return 1;
  }
}
