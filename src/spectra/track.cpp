#include "src/spectra/track.h"

#include <algorithm>
#include <array>
#include <numbers>
#include <utility>

#include "kernels/median.h"

namespace multibeam::spectra {
namespace {

// The share of a steady tone's power that an unwindowed FFT puts below each offset: the integral
// of sinc².
class ShareBelow {
 public:
  ShareBelow() {
    for (int step = 1; step < std::ssize(table_); ++step) {
      const double angle = std::numbers::pi * (step - 0.5) / steps_per_channel;
      table_[step] = table_[step - 1] + std::pow(std::sin(angle) / angle, 2) / steps_per_channel;
    }
  }

  // Less a half.
  double operator()(double channels) const {
    const double place = std::min<double>(std::abs(channels), most_channels) * steps_per_channel;
    const auto step = static_cast<int>(place);
    return std::copysign(table_[step] + (place - step) * (table_[step + 1] - table_[step]),
                         channels);
  }

 private:
  static constexpr int steps_per_channel = 64;
  static constexpr int most_channels = 16;

  std::array<double, steps_per_channel * most_channels + 2> table_{};
};

// Calls use(channel, weight) for the filter's channels in one row.
template <class Use>
void for_each_weight(const Track& track, int row, int rows, Channels channels, const Use& use) {
  static const ShareBelow share_below;
  constexpr double least_smear = 0.125;  // which the table still resolves
  const double smear = std::max(track.smear(), least_smear);
  const double per_smear = 1 / smear;
  const double low = track.channel_in(row, rows) - smear / 2;
  for (int channel = channels.first; channel < channels.end; ++channel) {
    use(channel, (share_below(channel - low) - share_below(channel - low - smear)) * per_smear);
  }
}

RowSum sum_row(const Pixels& pixels, const Track& track, int row) {
  const std::span<const float> power = pixels.row(row);
  RowSum sum;
  double last = 0;
  for_each_weight(track, row, pixels.rows(), pixels.clipped(track.channels_in(row, pixels.rows())),
                  [&](int channel, double weight) {
                    if (!std::isfinite(power[channel])) weight = 0;
                    if (weight != 0) sum.power += weight * power[channel];
                    sum.channel += weight * channel;
                    sum.w += weight;
                    sum.ww += weight * weight;
                    sum.www += weight * weight * weight;
                    sum.w_next += weight * std::exchange(last, weight);
                  });
  sum.channel = sum.w > 0 ? sum.channel / sum.w : track.channel_in(row, pixels.rows());
  return sum;
}

template <class SumOf>
Strength add_rows(Pixels& pixels, NoiseFit fit, const SumOf& sum_of) {
  double excess = 0;
  double squares = 0;
  double neighbours = 0;
  double cubes = 0;
  double level_variance = 0;
  for (int row = 0; row < pixels.rows(); ++row) {
    const RowSum sum = sum_of(row);
    const LocalNoise noise = pixels.noise_at(row, sum.channel);
    if (noise.line.per_sigma == 0) continue;
    excess += (sum.power - sum.w * noise.level) * noise.line.per_sigma;
    squares += sum.ww;
    neighbours += 2 * sum.w_next * noise.line.correlation;
    cubes += sum.www * noise.line.skew;
    level_variance += sum.w * sum.w * noise.level_variance;
  }
  if (!(squares > 0)) return {};
  const double correlated = 1 + std::max(neighbours, 0.0) / squares;
  const double variance = squares + (fit == NoiseFit::without_track ? level_variance : 0);
  return {excess / std::sqrt(variance * correlated),
          std::max(cubes, 0.0) / variance * std::sqrt(correlated / variance)};
}

// The sums of the tracks that lie 2, 3, 4 … steps to one side, against the noise at the track
// itself.
std::vector<double> side_sigmas(Pixels& pixels, const Track& track, int step, int count) {
  std::vector<double> excess(count);
  std::vector<double> squares(count);
  double whole_squares = 0;
  for (int row = 0; row < pixels.rows(); ++row) {
    const std::span<const float> power = pixels.row(row);
    const LocalNoise noise = pixels.noise_at(row, track.channel_in(row, pixels.rows()));
    if (noise.line.per_sigma == 0) continue;
    const auto add = [&](int channel, double weight) {
      whole_squares += weight * weight;
      channel += 2 * step;
      for (int flank = 0; flank < count; ++flank, channel += step) {
        if (channel < 0 || channel >= pixels.channels() || !std::isfinite(power[channel])) continue;
        excess[flank] += weight * (power[channel] - noise.level) * noise.line.per_sigma;
        squares[flank] += weight * weight;
      }
    };
    for_each_weight(track, row, pixels.rows(), track.channels_in(row, pixels.rows()), add);
  }
  std::vector<double> sigmas;
  for (int flank = 0; flank < count; ++flank) {
    if (squares[flank] > whole_squares / 2) {
      sigmas.push_back(excess[flank] / std::sqrt(squares[flank]));
    }
  }
  return sigmas;
}

}  // namespace

// Out to the first null of the FFT's response.
Channels Track::channels_in(int row, int rows) const {
  const double middle = channel_in(row, rows);
  const double half = smear() / 2;
  return {static_cast<int>(std::floor(middle - half)),
          static_cast<int>(std::ceil(middle + half)) + 1};
}

Channels Track::span(int rows) const {
  const Channels start = channels_in(0, rows);
  const Channels end = channels_in(rows - 1, rows);
  return {std::min(start.first, end.first), std::max(start.end, end.end)};
}

std::vector<RowSum> sums_along(const Pixels& pixels, const Track& track) {
  std::vector<RowSum> sums(pixels.rows());
  for (int row = 0; row < pixels.rows(); ++row) sums[row] = sum_row(pixels, track, row);
  return sums;
}

Strength strength_of(std::span<const RowSum> sums, Pixels& pixels, NoiseFit fit) {
  return add_rows(pixels, fit, [&](int row) { return sums[row]; });
}

FittedTrack measure(Pixels& pixels, const Track& track) {
  return {track, add_rows(pixels, NoiseFit::with_track,
                          [&](int row) { return sum_row(pixels, track, row); })};
}

FittedTrack climb(Pixels& pixels, FittedTrack start, double first_step, double last_step) {
  // In the middle, and at the ends. The diagonals turn the track about one end.
  constexpr std::array<std::array<int, 2>, 8> moves{
      {{1, 0}, {0, 1}, {1, 1}, {1, -1}, {-1, 0}, {0, -1}, {-1, -1}, {-1, 1}}};
  constexpr int most_trials = 2000;
  FittedTrack best = start;
  int move = 0;
  int failures = 0;
  double step = first_step;
  for (int trial = 0; trial < most_trials && step >= last_step; ++trial) {
    Track track = best.track;
    track.channel += moves[move][0] * step;
    track.slope += moves[move][1] * step * 2 / pixels.rows();
    const FittedTrack moved = measure(pixels, track);
    if (moved.strength.gaussian_sigmas() > best.strength.gaussian_sigmas()) {
      best = moved;
      failures = 0;
      continue;
    }
    move = (move + 1) % std::ssize(moves);
    if (++failures % std::ssize(moves) == 0) step /= 2;
  }
  return best;
}

// Medians, so that other signals do not count. Each departure must be three or four times its own
// error, so that clean noise costs no sensitivity.
Flanks flanks_of(Pixels& pixels, const Track& track) {
  constexpr int nearest = 12;
  constexpr int most = 128;
  constexpr double median_error = 1.25;        // of n values of deviation 1, times √n
  constexpr double spread_error = 1.35;        // likewise
  constexpr double median_difference = 0.954;  // between two such values
  const int step = static_cast<int>(std::ceil(track.smear())) + 1;
  const int count = std::clamp(pixels.block_channels() / 2 / step, nearest, most);
  std::vector<double> differences;
  std::vector<std::vector<double>> sides;
  for (const int direction : {-1, 1}) {
    std::vector<double>& side =
        sides.emplace_back(side_sigmas(pixels, track, direction * step, count));
    for (std::size_t at = 1; at < side.size(); ++at) {
      differences.push_back(std::abs(side[at] - side[at - 1]));
    }
    if (side.size() > nearest) side.resize(nearest);
  }
  if (differences.size() < nearest) return {};

  const double correlation = mean_of(pixels.lines_of(pixels.block_of(track.channel))).correlation;
  const double expected = std::sqrt(1 + 2 * correlation);
  Flanks flanks;
  const double spread = kernels::median_of(differences) / median_difference / expected;
  if (spread > 1 + 3 * spread_error / std::sqrt(differences.size())) flanks.spread = spread;
  for (std::vector<double>& side : sides) {
    if (side.empty()) continue;
    const double raised = kernels::median_of(side) / expected;
    if (raised > 4 * median_error * flanks.spread / std::sqrt(side.size())) {
      flanks.raised = std::max(flanks.raised, raised);
    }
  }
  return flanks;
}

}  // namespace multibeam::spectra
