#include "src/spectra/signals.h"

#include <algorithm>
#include <map>
#include <numbers>
#include <set>
#include <tuple>

#include "src/spectra/piece.h"

namespace multibeam::spectra {
namespace {

using kernels::cells_per_bin;
using kernels::DriftBand;

// Each look keeps the tracks that reach this share of the threshold. The grid's filters gather
// about 0.9 of what a tone's own does.
constexpr double screen_share = 0.8;
constexpr double coarse_fit_share = 0.92;
constexpr double fine_fit_share = 0.97;
// A device's screen passes on what comes this close, so that its rounding decides nothing.
constexpr double device_share = 0.98;

// What noise seldom adds to a fit with one more freedom, in squared sigmas.
constexpr double chance_gain = 9;

// A wider line is raised noise, unless its drift smears it as far.
constexpr double widest_line_channels = 32;

// The best track of one bin of the screen.
struct Seed {
  double sigmas = 0;
  int band = 0;
  int bin = 0;
  Track track;

  bool operator<(const Seed& other) const {
    return std::tuple{-sigmas, band, bin} < std::tuple{-other.sigmas, other.band, other.bin};
  }
};

double middle_channel(const DriftBand& band, int bin) {
  return band.filter.channel_of(bin * cells_per_bin + cells_per_bin / 2);
}

// CLEAN: fit the strongest track, take it out, and screen its surroundings again. What only
// crossed it is then gone, and what it hid comes to light.
class Cleaner {
 public:
  Cleaner(Pixels& pixels, const DriftGrid& grid, const Threshold& threshold)
      : pixels_{pixels}, grid_{grid}, threshold_{threshold}, sums_{grid} {}

  void add_seeds(const Screened& screened) {
    const Threshold bar = threshold_.times(screen_share * device_share);
    std::vector<BlockNoise> noise(pixels_.blocks());
    for (std::size_t block = 0; block < noise.size(); ++block) {
      noise[block] = mean_of(std::span{screened.noise}.subspan(block * grid_.rows, grid_.rows));
    }
    for (int band = 0; band < std::ssize(grid_.bands); ++band) {
      const std::vector<float>& highest = screened.highest[band];
      const auto passes = [&](int bin) {
        if (highest[bin] < least_sum(threshold_)) return false;
        const BlockNoise& here = noise[pixels_.block_of(middle_channel(grid_.bands[band], bin))];
        return bar.reached_by(here.strength(highest[bin], grid_.bands[band].filter, grid_.rows));
      };
      for (int bin = 0; bin < std::ssize(highest); ++bin) {
        const int first = bin;
        while (bin < std::ssize(highest) && passes(bin)) ++bin;
        if (bin > first) screen_bins(band, first, bin);
      }
    }
  }

  std::vector<Piece> run(const std::function<void()>& poll) {
    while (!seeds_.empty()) {
      poll();
      follow(seeds_.extract(seeds_.begin()).value().track);
    }
    return std::move(pieces_);
  }

  // Where half of the rows are missing, this sum reaches the screen's bar.
  static float least_sum(const Threshold& threshold) {
    return static_cast<float>(threshold.least_sigmas() * screen_share / std::numbers::sqrt2);
  }

 private:
  void screen_bins(int index, int first_bin, int end_bin) {
    const DriftBand& band = grid_.bands[index];
    std::vector<kernels::TrackPeak> peaks(end_bin - first_bin);
    sums_.find_peaks(pixels_, band, first_bin, least_sum(threshold_), peaks);
    for (int bin = first_bin; bin < end_bin; ++bin) {
      if (const auto old = seed_of_bin_.extract({index, bin})) seeds_.erase(old.mapped());
      const kernels::TrackPeak& peak = peaks[bin - first_bin];
      if (peak.sigmas == 0) continue;
      const Strength strength =
          mean_of(pixels_.lines_of(pixels_.block_of(middle_channel(band, bin))))
              .strength(peak.sigmas, band.filter, grid_.rows);
      if (!threshold_.times(screen_share).reached_by(strength)) continue;
      const Seed seed{
          peak.sigmas, index, bin, {band.filter.channel_of(peak.cell), band.slopes[peak.slope]}};
      seeds_.insert(seed);
      seed_of_bin_[{index, bin}] = seed;
    }
  }

  // Every track that passes through these channels.
  void screen_again(Channels changed) {
    for (int index = 0; index < std::ssize(grid_.bands); ++index) {
      const DriftBand& band = grid_.bands[index];
      const auto bin_of = [&](int channel, int more_cells) {
        const double bin = (channel / band.filter.cell_channels() + more_cells) / cells_per_bin;
        return std::clamp(static_cast<int>(bin), 0, band.filter.bins(pixels_.channels()) - 1);
      };
      screen_bins(index, bin_of(changed.first, -band.reach_cells - band.filter.taps),
                  bin_of(changed.end, band.reach_cells) + 1);
    }
  }

  static double first_step(const Track& track) { return std::max(track.smear() / 6, 0.25); }

  // For as long as a wider filter is clearly better.
  FittedTrack widened(FittedTrack best) {
    while (!is_raised_noise(best.track)) {
      Track track = best.track;
      track.width = std::sqrt(std::pow(1.5 * track.smear() + 1, 2) - track.slope * track.slope);
      const double step = first_step(track);
      const FittedTrack wider = climb(pixels_, measure(pixels_, track), step, step / 2);
      const double needed = 1.02 * std::pow(best.strength.gaussian_sigmas(), 2) + chance_gain;
      if (wider.strength.gaussian_sigmas() < std::sqrt(needed)) break;
      best = wider;
    }
    return best;
  }

  static bool is_raised_noise(const Track& track) {
    return track.width > std::max(widest_line_channels, 2 * std::abs(track.slope));
  }

  bool shorten_noise_parts(const Track& track) {
    const Channels span = track.span(grid_.rows);
    if (!pixels_.shorten_parts(span)) return false;
    screen_again(pixels_.whole_blocks(span));
    return true;
  }

  [[nodiscard]] bool swells_noise(const FittedTrack& fit) const {
    return std::pow(fit.strength.sigmas, 2) > 0.01 * grid_.rows * pixels_.block_channels();
  }

  // A signal's own pixels skew the noise, which would favour too wide a filter.
  FittedTrack refit_in_clean_noise(const Track& track) {
    const auto doubt = static_cast<int>(track.smear() / 2) + 1;
    std::vector<Channels> own;
    for (int row = 0; row < grid_.rows; ++row) {
      const Channels taken = track.channels_in(row, grid_.rows);
      own.push_back({taken.first - doubt, taken.end + doubt});
    }
    pixels_.measure_noise_without(own);
    return climb(pixels_, measure(pixels_, track), first_step(track), first_step(track));
  }

  void follow(const Track& seed) {
    const double step = first_step(seed);
    FittedTrack fit = climb(pixels_, measure(pixels_, seed), step, step);
    if (!threshold_.times(coarse_fit_share).reached_by(fit.strength)) return;
    const bool swelled = swells_noise(fit);
    if (swelled) fit = refit_in_clean_noise(fit.track);
    fit = climb(pixels_, fit, step / 2, step / 8);
    const Threshold bar = threshold_.times(fine_fit_share);
    if (!bar.reached_by(fit.strength)) return;

    const Flanks flanks = flanks_of(pixels_, fit.track);
    if (flanks.raised > fit.strength.sigmas / 4 && shorten_noise_parts(fit.track)) return;
    if (!bar.reached_by(flanks.against(fit.strength))) return;
    fit = widened(fit);
    if (is_raised_noise(fit.track) && shorten_noise_parts(fit.track)) return;

    constexpr double finest_step_channels = 0.01;
    fit = climb(pixels_, fit, first_step(fit.track) / 4, finest_step_channels);
    const Channels changed = pieces_.emplace_back(take_out(pixels_, steadied(fit))).span;
    screen_again(swelled ? pixels_.whole_blocks(changed) : changed);
  }

  // A track that noise alone could have tilted gets a slope of exactly 0, which marks interference.
  Track steadied(const FittedTrack& fit) {
    if (std::abs(fit.track.slope) * grid_.rows > 1) return fit.track;
    Track steady = fit.track;
    steady.slope = 0;
    const double share = measure(pixels_, steady).strength.sigmas / fit.strength.sigmas;
    return share > 0.995 - chance_gain / 2 / std::pow(fit.strength.sigmas, 2) ? steady : fit.track;
  }

  Pixels& pixels_;
  const DriftGrid& grid_;
  Threshold threshold_;
  TileSums sums_;
  std::set<Seed> seeds_;
  std::map<std::pair<int, int>, Seed> seed_of_bin_;
  std::vector<Piece> pieces_;
};

// For each piece, the first piece of its signal.
std::vector<int> first_pieces(const std::vector<Piece>& pieces) {
  const auto count = static_cast<int>(pieces.size());
  std::vector<int> first(count);
  for (int later = 0; later < count; ++later) {
    int earlier = 0;
    while (earlier < later && !continues(pieces[earlier], pieces[later])) ++earlier;
    first[later] = earlier < later ? first[earlier] : later;
  }
  for (int carrier = 0; carrier < count; ++carrier) {
    std::vector<int> near;
    for (int other = carrier + 1; other < count && first[carrier] == carrier; ++other) {
      if (first[other] == other && may_be_sideband(pieces[carrier], pieces[other])) {
        near.push_back(other);
      }
    }
    for (const int one : near) {
      for (const int other : near) {
        if (one < other && are_sidebands(pieces[carrier], pieces[one], pieces[other])) {
          first[one] = first[other] = carrier;
        }
      }
    }
  }
  for (int& piece : first) piece = first[piece];
  return first;
}

// Against the noise as it is with every signal taken out.
Signal measured(const Piece& piece, Pixels& pixels) {
  double power = 0;
  double weights = 0;
  for (int row = 0; row < pixels.rows(); ++row) {
    const RowSum& sum = piece.sums[row];
    const LocalNoise noise = pixels.noise_at(row, sum.channel);
    power += sum.ww * sum.tone_sigmas(noise) * noise.relative_sigma();
    weights += noise.line.per_sigma > 0 ? sum.ww : 0;
  }
  const Strength strength = strength_of(piece.sums, pixels, NoiseFit::without_track);
  return {.track = piece.track,
          .strength = flanks_of(pixels, piece.track).against(strength),
          .power = power / weights,
          .steadiness = steadiness_of(piece)};
}

// A fit's slope has an error, so a tone at the limit may come out a little past it.
bool is_within_grid(const Track& track, const DriftGrid& grid) {
  const double error = (2 + track.smear()) / grid.rows;
  return std::abs(track.slope) <= grid.steepest_slope + error;
}

}  // namespace

Threshold removal_threshold(const Threshold& reported) {
  return {reported.sigmas,
          std::min(reported.gaussian_sigmas, Threshold::of_score(20).gaussian_sigmas)};
}

std::vector<Signal> find_signals(Pixels& pixels, const DriftGrid& grid, const Threshold& threshold,
                                 Screen& screen, device::Profile& profile,
                                 const std::function<void()>& poll) {
  const Threshold removal = removal_threshold(threshold);
  const Screened screened = screen.run(pixels, Cleaner::least_sum(removal), profile);
  std::vector<Signal> signals;
  device::time_stage(profile, "fit", static_cast<double>(pixels.power().size()), [&] {
    Cleaner cleaner{pixels, grid, removal};
    cleaner.add_seeds(screened);
    const std::vector<Piece> pieces = cleaner.run(poll);
    const std::vector<int> first = first_pieces(pieces);
    for (int piece = 0; piece < std::ssize(pieces); ++piece) {
      const Track& track = pieces[piece].track;
      if (first[piece] != piece || !is_within_grid(track, grid)) continue;
      Signal signal = measured(pieces[piece], pixels);
      signal.pieces = static_cast<int>(std::ranges::count(first, piece));
      if (threshold.reached_by(signal.strength)) signals.push_back(signal);
    }
  });
  return signals;
}

}  // namespace multibeam::spectra
