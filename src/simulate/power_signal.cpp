#include "src/simulate/power_signal.h"

#include <algorithm>
#include <cmath>
#include <numbers>
#include <utility>
#include <vector>

#include "kernels/noise.h"
#include "src/simulate/waveform.h"

namespace multibeam::simulate {
namespace {

using std::numbers::pi;

// How long a train has been on by `time_s`, counted from the start of its pulse at signal.time_s.
double pulsed_time_s(const Signal& signal, double time_s) {
  const double since_s = time_s - signal.time_s + signal.width_s / 2;
  const double pulses = std::floor(since_s / signal.period_s);
  return pulses * signal.width_s + std::min(since_s - pulses * signal.period_s, signal.width_s);
}

}  // namespace

PowerSignal::PowerSignal(Signal signal, const io::FilterbankInfo& info, cutout::PixelNoise noise,
                         std::uint64_t seed)
    : signal_{std::move(signal)},
      seed_{seed},
      middle_channel_{std::round(info.channel_at(middle_channel_hz(info)))},
      channel_step_hz_{info.channel_step_hz},
      row_s_{info.row_s},
      adds_{std::max(std::pow(noise.mean / noise.deviation, 2), 1.0)},
      power_{noise.mean * signal_.cn0_hz / std::abs(channel_step_hz_)},
      // Where its sidelobes have fallen to a thousandth of the noise's deviation.
      reach_channels_{std::clamp(std::sqrt(1e3 * power_ / noise.deviation) / pi, 64.0, 8192.0)} {
  if (signal_.shape == Shape::triplet) {
    const double half_s = signal_.period_s + signal_.width_s / 2;
    signal_.start_s = std::max(signal_.start_s, signal_.time_s - half_s);
    signal_.end_s = std::min(signal_.end_s, signal_.time_s + half_s);
  }
}

double PowerSignal::channel_at(double time_s) const {
  return middle_channel_ + offset_at_hz(signal_, seed_, time_s) / channel_step_hz_;
}

double PowerSignal::time_at_full_power_s(double from_s, double to_s) const {
  if (signal_.shape == Shape::tone) return to_s - from_s;
  if (signal_.shape != Shape::crossing) {
    return pulsed_time_s(signal_, to_s) - pulsed_time_s(signal_, from_s);
  }
  const double scale_s = signal_.width_s / (2 * std::sqrt(std::numbers::ln2));
  return scale_s * std::sqrt(pi) / 2 *
         (std::erf((to_s - signal_.time_s) / scale_s) -
          std::erf((from_s - signal_.time_s) / scale_s));
}

// The pixel's noise is a vector of `adds_` complex numbers that points anywhere. The signal is
// another, and the squared length of their sum depends on the angle between them.
float PowerSignal::with_signal(float noise, double signal, std::uint64_t seed) const {
  const double uniform = kernels::random_share(seed, 0);
  const double share = adds_ > 1 ? 1 - std::pow(uniform, 1 / (adds_ - 1)) : 1;
  const double cosine = std::sqrt(share) * std::cos(2 * pi * kernels::random_share(seed, 1));
  return static_cast<float>(noise + signal +
                            2 * cosine * std::sqrt(std::max(noise, 0.0F) * signal));
}

void PowerSignal::add(std::int64_t row, std::int64_t first_channel, std::span<float> pixels) const {
  const double start_s = std::max(static_cast<double>(row) * row_s_, signal_.start_s);
  const double end_s = std::min(static_cast<double>(row + 1) * row_s_, signal_.end_s);
  if (end_s <= start_s) return;
  const double fastest_hz_s =
      std::abs(signal_.drift_hz_s) + 2 * pi * signal_.wander_hz / signal_.wander_s;
  const double travel = fastest_hz_s * (end_s - start_s) / std::abs(channel_step_hz_);
  const auto pixel_at = [&](double channel) {
    return static_cast<std::int64_t>(std::clamp<double>(
        std::ceil(channel) - static_cast<double>(first_channel), 0, std::ssize(pixels)));
  };
  const double middle = channel_at((start_s + end_s) / 2);
  const std::int64_t begin = pixel_at(middle - travel - reach_channels_ - 1);
  const std::int64_t end = pixel_at(middle + travel + reach_channels_ + 1);
  if (begin == end) return;

  const int steps = static_cast<int>(std::min(4 * travel + 4, 1e6));
  const double step_s = (end_s - start_s) / steps;
  std::vector<double> added(end - begin);
  for (int step = 0; step < steps; ++step) {
    const double from_s = start_s + step * step_s;
    const double power = power_ * time_at_full_power_s(from_s, from_s + step_s) / row_s_;
    const double channel = channel_at(from_s + step_s / 2);
    const double sine = std::sin(pi * std::remainder(channel, 1));
    const std::int64_t stop = std::min(pixel_at(channel + reach_channels_), end);
    for (auto pixel = std::max(pixel_at(channel - reach_channels_), begin); pixel < stop; ++pixel) {
      const double angle = pi * (static_cast<double>(first_channel + pixel) - channel);
      added[pixel - begin] += angle == 0 ? power : power * sine * sine / (angle * angle);
    }
  }
  for (std::int64_t pixel = begin; pixel < end; ++pixel) {
    if (added[pixel - begin] <= 0) continue;
    pixels[pixel] = with_signal(pixels[pixel], added[pixel - begin],
                                kernels::derive_seed(seed_, row, first_channel + pixel));
  }
}

}  // namespace multibeam::simulate
