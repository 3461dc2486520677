#include "src/simulate/power_signal.h"

#include <algorithm>
#include <cmath>
#include <numbers>
#include <utility>
#include <vector>

#include "kernels/noise.h"
#include "src/simulate/line_spectrum.h"
#include "src/simulate/power_noise.h"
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

// Where the wings have fallen to a thousandth of the noise's deviation over the line's width.
double reach_of(LineProfile profile, double width_channels, double power_sigmas) {
  const double crests = wing_strength(profile, width_channels) + wing_strength(profile, 0);
  const double sigmas = power_sigmas * std::sqrt(std::max(width_channels, 1.0));
  return std::clamp(std::sqrt(1e3 * sigmas * crests), 64 + 3 * width_channels,
                    8192 + 1000 * width_channels);
}

// The pixels from `low` up to `high`, as indices into `count` pixels from `first_channel` on.
std::pair<std::int64_t, std::int64_t> pixels_between(double low, double high,
                                                     std::int64_t first_channel,
                                                     std::int64_t count) {
  const auto pixel_at = [&](double channel) {
    return static_cast<std::int64_t>(std::clamp<double>(
        std::ceil(channel) - static_cast<double>(first_channel), 0, static_cast<double>(count)));
  };
  return {pixel_at(low), pixel_at(high)};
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
      noise_mean_{noise.mean},
      width_channels_{signal_.width_hz / std::abs(channel_step_hz_)},
      reach_channels_{reach_of(signal_.profile, width_channels_, power_ / noise.deviation)} {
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
  const Channels reach = reach_between(start_s, end_s);
  const auto [begin, end] =
      pixels_between(reach.low, reach.high, first_channel, std::ssize(pixels));
  if (begin == end) return;
  const Stay stay{start_s, end_s, travel};
  if (width_channels_ > 0) {
    add_wide_line(row, stay, first_channel + begin, pixels.subspan(begin, end - begin));
  } else {
    add_tone(row, stay, first_channel + begin, pixels.subspan(begin, end - begin));
  }
}

PowerSignal::Channels PowerSignal::reach_between(double from_s, double to_s) const {
  const auto straight_at = [&](double time_s) {
    return middle_channel_ + (signal_.offset_hz + signal_.drift_hz_s * time_s) / channel_step_hz_;
  };
  const double first = straight_at(from_s);
  const double last = straight_at(to_s);
  const double margin = signal_.wander_hz / std::abs(channel_step_hz_) + reach_channels_ + 1;
  return {std::min(first, last) - margin, std::max(first, last) + margin};
}

void PowerSignal::add_tone(std::int64_t row, const Stay& stay, std::int64_t first_channel,
                           std::span<float> pixels) const {
  const int steps = static_cast<int>(std::min(4 * stay.travel + 4, 1e6));
  const double step_s = (stay.end_s - stay.start_s) / steps;
  std::vector<double> added(pixels.size());
  for (int step = 0; step < steps; ++step) {
    const double from_s = stay.start_s + step * step_s;
    const double power = power_ * time_at_full_power_s(from_s, from_s + step_s) / row_s_;
    const double channel = channel_at(from_s + step_s / 2);
    const double sine = std::sin(pi * std::remainder(channel, 1));
    const auto [begin, end] = pixels_between(channel - reach_channels_, channel + reach_channels_,
                                             first_channel, std::ssize(pixels));
    for (std::int64_t pixel = begin; pixel < end; ++pixel) {
      const double angle = pi * (static_cast<double>(first_channel + pixel) - channel);
      added[pixel] += angle == 0 ? power : power * sine * sine / (angle * angle);
    }
  }
  for (std::int64_t pixel = 0; pixel < std::ssize(pixels); ++pixel) {
    if (added[pixel] <= 0) continue;
    pixels[pixel] = with_signal(pixels[pixel], added[pixel],
                                kernels::derive_seed(seed_, row, first_channel + pixel));
  }
}

void PowerSignal::add_wide_line(std::int64_t row, const Stay& stay, std::int64_t first_channel,
                                std::span<float> pixels) const {
  const bool even = signal_.shape == Shape::tone && signal_.wander_hz == 0;
  const double needed = 4 * stay.travel / std::max(width_channels_, 1.0) + 4;
  std::vector<Sweep> sweeps(even ? 1 : static_cast<std::size_t>(std::min(needed, 1024.0)));
  const double step_s = (stay.end_s - stay.start_s) / static_cast<double>(sweeps.size());
  for (double from_s = stay.start_s; Sweep & sweep : sweeps) {
    const double from = channel_at(from_s);
    const double to = channel_at(from_s + step_s);
    sweep = {(from + to) / 2, std::abs(to - from),
             power_ * time_at_full_power_s(from_s, from_s + step_s) / row_s_};
    from_s += step_s;
  }
  std::vector<double> means(pixels.size());
  fill_line_spectrum(signal_.profile, width_channels_, sweeps, static_cast<double>(first_channel),
                     means);
  std::vector<float> scatter(pixels.size());
  fill_power_noise(kernels::derive_seed(~seed_, row), first_channel, adds_, scatter);
  // Under this, the beat adds 0.1% to the noise's deviation, and would be most of the wings' cost.
  const double least_beating = 1e-3 * noise_mean_;
  for (std::int64_t pixel = 0; pixel < std::ssize(pixels); ++pixel) {
    const double added = std::max(means[pixel], 0.0) * scatter[pixel];
    pixels[pixel] = added < least_beating
                        ? static_cast<float>(pixels[pixel] + added)
                        : with_signal(pixels[pixel], added,
                                      kernels::derive_seed(seed_, row, first_channel + pixel));
  }
}

}  // namespace multibeam::simulate
