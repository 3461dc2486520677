#include "tests/support/blocks.h"

#include <cmath>
#include <numbers>

#include "kernels/noise.h"

namespace multibeam::test {

TestBlock::TestBlock(const engine::BlockShape& shape, std::uint64_t seed)
    : samples(shape.samples * shape.polarizations), shape_{shape} {
  kernels::fill_noise(seed, 0, 1, samples);
}

void TestBlock::add_tone(double start_frequency_hz, double drift_hz_s,
                         const std::function<double(double)>& amplitude) {
  for (std::size_t index = 0; index < samples.size(); ++index) {
    const double time_s = static_cast<double>(index % shape_.samples) / shape_.sample_rate_hz;
    const double turns = (start_frequency_hz + drift_hz_s * time_s / 2) * time_s;
    samples[index] += kernels::Complex{
        amplitude(time_s) * std::polar(1.0, 2 * std::numbers::pi * (turns - std::floor(turns)))};
  }
}

void TestBlock::add_tone(double start_frequency_hz, double drift_hz_s, double amplitude) {
  add_tone(start_frequency_hz, drift_hz_s, [amplitude](double /*time_s*/) { return amplitude; });
}

void TestBlock::add_echo(std::size_t delay_samples, float strength) {
  for (std::size_t index = samples.size(); index-- > delay_samples;) {
    samples[index] += strength * samples[index - delay_samples];
  }
}

}  // namespace multibeam::test
