#include "src/simulate/power_noise.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <numbers>

#include "kernels/noise.h"

namespace multibeam::simulate {
namespace {

using std::numbers::pi;
constexpr float unit_normals = std::numbers::sqrt2_v<float>;  // as the rms of a complex pair

// Marsaglia and Tsang's method for the gamma distribution.
class MeanOfPowers {
 public:
  explicit MeanOfPowers(double adds)
      : centre_{adds - 1.0 / 3}, step_{1 / std::sqrt(9 * centre_)}, scale_{centre_ / adds} {}

  // Negative if the pair is rejected.
  [[nodiscard]] double from(double normal, double uniform) const {
    const double root = 1 + step_ * normal;
    const double cube = root * root * root;
    const double square = normal * normal;
    const bool accepted =
        uniform < 1 - 0.0331 * square * square ||
        (cube > 0 && std::log(uniform) < square / 2 + centre_ * (1 - cube + std::log(cube)));
    return accepted ? scale_ * cube : -1;
  }

  [[nodiscard]] double draw(std::uint64_t seed) const {
    for (std::int64_t attempt = 0;; ++attempt) {
      kernels::Complex normals;
      kernels::fill_noise(seed, attempt, unit_normals, {&normals, 1});
      const double power = from(normals.real(), kernels::random_share(~seed, attempt));
      if (power >= 0) return power;
    }
  }

 private:
  double centre_, step_, scale_;
};

// `offset` is in widths of a coarse channel.
double filter_amplitude(double offset) {
  constexpr int taps = 12;
  constexpr int steps_per_tap = 8;
  double sum = 0;
  for (int step = 0; step < taps / 2 * steps_per_tap; ++step) {
    const double time = (step + 0.5) / steps_per_tap;
    const double hamming = 0.54 + 0.46 * std::cos(2 * pi * time / taps);
    sum += hamming * std::sin(pi * time) / time * std::cos(2 * pi * offset * time);
  }
  return sum;
}

}  // namespace

void fill_power_noise(std::uint64_t seed, std::int64_t first, double adds, std::span<float> out) {
  const MeanOfPowers powers{adds};
  const std::uint64_t uniform_seed = kernels::derive_seed(seed, 0);
  std::array<kernels::Complex, 512> pairs;
  for (std::int64_t done = 0; done < std::ssize(out);) {
    const std::int64_t odd = (first + done) % 2;
    const std::int64_t count = std::min(std::ssize(out) - done, 2 * std::ssize(pairs) - odd);
    kernels::fill_noise(seed, (first + done) / 2, unit_normals,
                        std::span{pairs}.first((odd + count + 1) / 2));
    const float* normal = reinterpret_cast<const float*>(pairs.data()) + odd;
    for (const std::int64_t end = done + count; done < end; ++done) {
      const double power =
          powers.from(*normal++, kernels::random_share(uniform_seed, first + done));
      out[done] = static_cast<float>(
          power >= 0 ? power : powers.draw(kernels::derive_seed(seed, 1, first + done)));
    }
  }
}

std::vector<float> polyphase_bandpass(std::int64_t channels) {
  constexpr int knots = 1024;  // from the middle to an edge
  const double middle = filter_amplitude(0);
  std::vector<double> powers;
  for (int knot = 0; knot <= knots + 1; ++knot) {
    const double offset = 0.5 * knot / knots;
    const double amplitude = std::hypot(filter_amplitude(offset), filter_amplitude(1 - offset));
    powers.push_back(std::pow(amplitude / middle, 2));
  }
  std::vector<float> gains(channels);
  for (std::int64_t channel = 0; channel < channels; ++channel) {
    const double place = 2.0 * knots * std::abs(channel - channels / 2) / channels;
    const auto knot = static_cast<std::size_t>(place);
    gains[channel] = static_cast<float>(std::lerp(powers[knot], powers[knot + 1], place - knot));
  }
  return gains;
}

}  // namespace multibeam::simulate
