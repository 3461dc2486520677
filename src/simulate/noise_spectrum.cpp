#include "src/simulate/noise_spectrum.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <numbers>

#include "kernels/cpu/fft.h"

namespace multibeam::simulate {
namespace {

double median(std::vector<float> values) {
  if (values.empty()) return 0;
  const auto middle = values.begin() + std::ssize(values) / 2;
  std::nth_element(values.begin(), middle, values.end());
  return (*middle + *std::max_element(values.begin(), middle + values.size() % 2)) / 2.0;
}

// Lines would pull even a median up, so it is taken again without them.
double level_under_lines(std::vector<float> densities) {
  const double rough = median(densities);
  std::erase_if(densities, [&](float density) { return density > 2 * rough; });
  return median(densities);
}

}  // namespace

NoiseSpectrum::NoiseSpectrum(io::Recording& recording, io::StreamIndex stream)
    : sample_rate_hz_{recording.info().sample_rate_hz} {
  const std::int64_t samples = recording.info().samples;
  const auto length = static_cast<int>(
      std::bit_floor(static_cast<std::uint64_t>(std::clamp<std::int64_t>(samples / 32, 2, 2048))));
  const std::int64_t stretches = std::min<std::int64_t>(samples / length, 255);
  const kernels::cpu::Fft fft{{.length = length, .in_place = true}};
  kernels::cpu::Buffer<io::Sample> stretch(length);
  std::vector<std::vector<float>> powers(length);
  for (std::int64_t index = 0; index < stretches; ++index) {
    recording.read(stream, samples / stretches * index, stretch);
    for (int i = 0; i < length; ++i) {
      const double hann = std::pow(std::sin(std::numbers::pi * (i + 0.5) / length), 2);
      stretch[i] *= static_cast<float>(hann / std::sqrt(0.375 * length));
    }
    fft.run(stretch.data(), stretch.data());
    for (int bin = 0; bin < length; ++bin) {
      const float power = std::norm(stretch[bin]);
      if (std::isfinite(power) && power > 0) powers[(bin + length / 2) % length].push_back(power);
    }
  }
  // The median of noise powers is ln 2 of their mean.
  for (const std::vector<float>& bin : powers) {
    density_.push_back(static_cast<float>(median(bin) / std::numbers::ln2));
  }
}

double NoiseSpectrum::around(double offset_hz) const {
  const std::ptrdiff_t bins = std::ssize(density_);
  const std::ptrdiff_t reach = std::max<std::ptrdiff_t>(bins / 64, 8);
  const double share = std::clamp(offset_hz / sample_rate_hz_ + 0.5, 0.0, 1.0);
  const std::ptrdiff_t bin = std::lround(share * static_cast<double>(bins));
  return level_under_lines({density_.begin() + std::max<std::ptrdiff_t>(bin - reach, 0),
                            density_.begin() + std::min(bin + reach + 1, bins)});
}

double NoiseSpectrum::overall() const { return level_under_lines(density_); }

}  // namespace multibeam::simulate
