#include "src/spectra/piece.h"

#include <algorithm>
#include <limits>
#include <numbers>
#include <numeric>

#include "kernels/median.h"
#include "src/tracks/constants.h"

namespace multibeam::spectra {
namespace {

void mark_missing(const Pixels& pixels, int row, Channels channels) {
  channels = pixels.clipped(channels);
  std::ranges::fill(pixels.row(row).subspan(channels.first, channels.count()), missing);
}

Channels joined(Channels a, Channels b) {
  return {std::min(a.first, b.first), std::max(a.end, b.end)};
}

// The sidelobes of a tone in one row, in sigmas. Their height depends on where the tone lies
// within a channel, and on the FFT's window, so it is fitted.
struct Skirt {
  double middle = 0;
  double half_smear = 0;
  double height = 0;

  [[nodiscard]] double shape(int channel) const {
    return 1 / ((channel - middle) * (channel - middle) - half_smear * half_smear);
  }
  [[nodiscard]] Channels above(double sigmas) const {
    constexpr double farthest_channels = 1 << 14;
    const double reach = std::min(std::sqrt(height / sigmas), farthest_channels);
    const double half = std::hypot(reach, half_smear);
    return {static_cast<int>(std::ceil(middle - half)),
            static_cast<int>(std::floor(middle + half)) + 1};
  }
};

double fitted_height(const Pixels& pixels, int row, const LocalNoise& noise, const Skirt& skirt,
                     Channels taken) {
  const std::span<const float> power = pixels.row(row);
  const Channels fitted =
      pixels.clipped({taken.first - 2 * taken.count(), taken.end + 2 * taken.count()});
  double product = 0;
  double squares = 0;
  for (int channel = fitted.first; channel < fitted.end; ++channel) {
    if (!std::isfinite(power[channel])) continue;
    product += skirt.shape(channel) * (power[channel] - noise.level) * noise.line.per_sigma;
    squares += skirt.shape(channel) * skirt.shape(channel);
  }
  return squares > 0 ? product / squares : 0;
}

// Widens `taken` over the high part of the skirt, and returns the channels that were changed.
Channels remove_skirt(const Pixels& pixels, int row, const LocalNoise& noise, const Track& track,
                      double tone_sigmas, Channels& taken) {
  constexpr double too_high_sigmas = 2;  // for its own noise and the fit's error
  constexpr double negligible_sigmas = 0.02;
  // A tone half-way between two channels has a height of 1/π², and a smeared one half of that.
  const double highest = 1.5 * tone_sigmas / (std::numbers::pi * std::numbers::pi);
  if (highest < 1) return taken;
  Skirt skirt{track.channel_in(row, pixels.rows()), track.smear() / 2};
  const auto fit = [&] {
    skirt.height = std::clamp(fitted_height(pixels, row, noise, skirt, taken), 0.0, highest);
  };
  fit();
  taken = joined(taken, skirt.above(too_high_sigmas));
  mark_missing(pixels, row, taken);
  fit();
  const Channels changed = pixels.clipped(skirt.above(negligible_sigmas));
  const std::span<float> power = pixels.row(row);
  for (int channel = changed.first; channel < changed.end; ++channel) {
    const double leak = skirt.height * skirt.shape(channel);
    const double excess = power[channel] - noise.level - leak / noise.line.per_sigma;
    // Power brings noise with it.
    power[channel] = static_cast<float>(noise.level + excess / (1 + leak * noise.relative_sigma()));
  }
  return joined(taken, changed);
}

double gap_between(double channel, Channels channels) {
  return std::max({channels.first - channel, channel - (channels.end - 1), 0.0});
}

double mean_power(const Piece& piece) {
  return std::reduce(piece.powers.begin(), piece.powers.end()) /
         static_cast<double>(piece.powers.size());
}

}  // namespace

Piece take_out(Pixels& pixels, const Track& track) {
  const int rows = pixels.rows();
  Piece piece{.track = track, .sums = sums_along(pixels, track), .span = track.span(rows)};
  for (int row = 0; row < rows; ++row) {
    mark_missing(pixels, row, piece.taken.emplace_back(track.channels_in(row, rows)));
  }
  pixels.forget_noise(piece.span);
  for (int row = 0; row < rows; ++row) {
    const LocalNoise noise = pixels.noise_at(row, piece.sums[row].channel);
    const double power = piece.powers.emplace_back(piece.sums[row].tone_sigmas(noise));
    piece.span =
        joined(piece.span, remove_skirt(pixels, row, noise, track, power, piece.taken[row]));
  }
  pixels.forget_noise(piece.span);
  return piece;
}

// Either it hugs what was taken, as the wing of a wide line does. Or it touches that, and has its
// power at times when the earlier piece had lost it, as the next stretch of a bent line does. Two
// tones that cross are both there all the time.
bool continues(const Piece& earlier, const Piece& later) {
  if (later.span.end < earlier.span.first || earlier.span.end < later.span.first) return false;
  constexpr double unresolved_channels = 2;
  const auto rows = static_cast<int>(later.powers.size());
  const double faint = std::ranges::max(earlier.powers) / 4;
  bool touches = false;
  double all = 0;
  double hugging = 0;
  double moved = 0;
  for (int row = 0; row < rows; ++row) {
    const double gap = gap_between(later.track.channel_in(row, rows), earlier.taken[row]);
    touches |= gap <= unresolved_channels + later.track.smear();
    const double power = std::max(later.powers[row], 0.0);
    const double evidence = power * power * later.sums[row].ww;
    all += evidence;
    if (gap <= unresolved_channels + later.track.width) {
      hugging += evidence;
    } else if (earlier.powers[row] < faint && power > faint) {
      moved += evidence;
    }
  }
  return touches && hugging + moved > all / 2;
}

bool may_be_sideband(const Piece& carrier, const Piece& piece) {
  constexpr double farthest_channels = 32;
  return std::abs(piece.track.channel - carrier.track.channel) <= farthest_channels;
}

bool are_sidebands(const Piece& carrier, const Piece& one, const Piece& other) {
  const auto rows = static_cast<int>(carrier.powers.size());
  const double tolerance = 1 + carrier.track.smear() / 4;
  const double offset = one.track.channel - carrier.track.channel;
  for (const int row : {0, rows - 1}) {
    const double middle = carrier.track.channel_in(row, rows);
    if (std::abs(one.track.channel_in(row, rows) - middle - offset) > tolerance ||
        std::abs(other.track.channel_in(row, rows) - middle + offset) > tolerance) {
      return false;
    }
  }
  const auto [weaker, stronger] = std::minmax({mean_power(one), mean_power(other)});
  return stronger < 2 * weaker && 2 * stronger < mean_power(carrier);
}

double steadiness_of(const Piece& piece) {
  constexpr int most_parts = tracks::steadiness_parts;
  std::vector<int> rows;
  const double most_weight = std::ranges::max(piece.sums, {}, &RowSum::w).w;
  for (int row = 0; row < std::ssize(piece.sums); ++row) {
    if (piece.sums[row].w > most_weight / 2 && piece.powers[row] != 0) rows.push_back(row);
  }
  const auto count = static_cast<int>(rows.size());
  if (count < most_parts / 2) return std::numeric_limits<double>::quiet_NaN();
  const int parts = std::min(count, most_parts);
  std::vector<double> means(parts);
  for (int part = 0; part < parts; ++part) {
    const int first = part * count / parts;
    const int end = (part + 1) * count / parts;
    for (int at = first; at < end; ++at) means[part] += piece.powers[rows[at]] / (end - first);
  }
  const double mean = std::reduce(means.begin(), means.end()) / parts;
  return mean > 0 ? std::clamp(kernels::median_of(means) / mean, 0.0, 1.0) : 0;
}

}  // namespace multibeam::spectra
