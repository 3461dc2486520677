#include "src/spectra/noise_sample.h"

#include <algorithm>
#include <cmath>
#include <numbers>

#include "kernels/median.h"
#include "kernels/slab/levels.h"

namespace multibeam::spectra {
namespace {

constexpr std::int64_t sampled_pixels = 1 << 17;
constexpr std::int64_t window_pixels = 1024;
constexpr std::int64_t part_pixels = 64;  // short enough for the passband to be flat

struct WindowPart {
  std::span<const float> power;
  double count = 0;  // of its live pixels
  double mean = 0;
  double variance = 0;
};

WindowPart measured(std::span<const float> power) {
  WindowPart part{power};
  for (const float value : power) {
    if (std::isnan(value)) continue;
    ++part.count;
    part.mean += value;
  }
  if (part.count < 8) return {};
  part.mean /= part.count;
  for (const float value : power) {
    if (!std::isnan(value)) part.variance += std::pow(value - part.mean, 2) / (part.count - 1);
  }
  return part;
}

// Those that hold no line, as far as their means and variances show.
std::vector<WindowPart> quiet_parts(std::span<const float> power) {
  const std::int64_t count = std::max<std::int64_t>(std::ssize(power) / part_pixels, 1);
  std::vector<WindowPart> parts;
  std::vector<double> means, variances;
  for (std::int64_t index = 0; index < count; ++index) {
    const std::int64_t first = index * std::ssize(power) / count;
    const WindowPart part =
        measured(power.subspan(first, (index + 1) * std::ssize(power) / count - first));
    if (!(part.variance > 0)) continue;
    parts.push_back(part);
    means.push_back(part.mean);
    variances.push_back(part.variance);
  }
  if (parts.empty()) return parts;
  const double mean = kernels::quantile_of(means, 0.25);
  const double variance = kernels::quantile_of(variances, 0.25);
  std::erase_if(parts, [&](const WindowPart& part) {
    return part.variance > 5 * variance || part.mean > mean + 6 * std::sqrt(variance / part.count);
  });
  return parts;
}

struct Moments {
  double count = 0;
  double skew = 0;
  double correlation = 0;
};

Moments moments_within(std::span<const float> values, double limit) {
  const auto is_within = [&](std::size_t at) {
    return at < values.size() && std::abs(values[at]) <= limit;
  };
  double count = 0, sum = 0, squares = 0, cubes = 0, pairs = 0, products = 0;
  for (std::size_t at = 0; at < values.size(); ++at) {
    if (!is_within(at)) continue;
    const double value = values[at];
    ++count;
    sum += value;
    squares += value * value;
    cubes += value * value * value;
    // A window ties a channel to the next. A weak wide line ties it as much to those beyond.
    if (!is_within(at + 1) || !is_within(at + 3)) continue;
    ++pairs;
    products += value * (values[at + 1] - values[at + 3]);
  }
  const double mean = sum / count;
  const double variance = squares / count - mean * mean;
  return {count,
          (cubes / count - 3 * mean * variance - mean * mean * mean) / std::pow(variance, 1.5),
          pairs > 0 ? products / pairs / variance : 0};
}

}  // namespace

void NoiseSample::add_window(std::span<const float> power) {
  const std::vector<WindowPart> parts = quiet_parts(power);
  if (parts.empty()) return;
  double mean = 0;
  double variance = 0;
  for (const WindowPart& part : parts) {
    mean += part.mean / static_cast<double>(parts.size());
    variance += part.variance / static_cast<double>(parts.size());
  }
  const double sigma = sigmas_.emplace_back(std::sqrt(variance));
  relative_sigmas_.push_back(mean > sigma / 2 ? sigma / mean : 0);
  for (const WindowPart& part : parts) {
    for (const float value : part.power)
      excesses_.push_back(static_cast<float>((value - part.mean) / sigma));
    excesses_.push_back(NAN);
    ++parts_;
  }
}

void NoiseSample::add(const io::Slab& piece, std::span<const float> power, std::int64_t stride) {
  const std::int64_t length = std::min(piece.channels, window_pixels);
  const std::int64_t in_row = piece.channels / length;
  const std::int64_t places = piece.rows * in_row;
  const std::int64_t count = std::min(places * sampled_pixels / slab_pixels_ + 1, places);
  // Each is drawn from its own share of the places, by steps that no comb keeps time with.
  for (std::int64_t index = 0; index < count; ++index) {
    const double jitter = std::fmod(static_cast<double>(++tried_) * std::numbers::phi, 1);
    const auto place = static_cast<std::int64_t>((static_cast<double>(index) + jitter) *
                                                 static_cast<double>(places)) /
                       count;
    add_window(power.subspan(place / in_row * stride + place % in_row * length, length));
  }
}

std::optional<NoiseKind> NoiseSample::kind() const {
  constexpr float most_skew = 3;
  if (sigmas_.empty()) return std::nullopt;
  // Weak lines are left out, by a limit that widens for as long as the noise's own skew asks.
  Moments moments;
  for (double before = -1; moments.skew > before + 0.05 && moments.skew < most_skew;) {
    before = moments.skew;
    moments =
        moments_within(excesses_, kernels::slab::farthest_noise_sigmas(static_cast<float>(before)));
  }
  // Taking off a part's own mean lowers the skew a little.
  const double each = parts_ / moments.count;
  return NoiseKind{kernels::median_of(std::vector{sigmas_}),
                   kernels::median_of(std::vector{relative_sigmas_}),
                   std::clamp<double>(moments.skew * (1 + 1.5 * each), 0, most_skew),
                   moments.correlation > 4.5 / std::sqrt(moments.count) ? moments.correlation : 0};
}

}  // namespace multibeam::spectra
