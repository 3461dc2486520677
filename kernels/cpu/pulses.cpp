#include "kernels/cpu/pulses.h"

#include <algorithm>
#include <array>

#include "kernels/cpu/window_loops.h"

namespace multibeam::kernels::cpu {
namespace {

// A vector of bins over a wider window falls out of the nearer caches. One bin at a time does not,
// and by then its folds are long enough to fill vectors.
constexpr int widest_screened_window = 2048;
constexpr int most_levels = 32;
constexpr int spans_between_checkpoints = 64;

}  // namespace

LaneSet PulseFinder::screen(const PulseRule& rule, const float* limits, const PowerArray& window,
                            const HitSink& sink) {
  if (window.spectra > widest_screened_window) return static_cast<LaneSet>(~0U);
  scratch_.reserve(2 * window.spectra * most_lanes);
  const float score = std::clamp(sink.score_to_beat(Detector::pulse), 0.0F, 1.0F);
  return screen_pulses(window, rule, limits, score, scratch_.data());
}

// The fold that passes its limit by most is reported. Another may have the highest score.
void PulseFinder::run(const PulseRule& rule, const float* limits, const BinWindow& window,
                      HitSink& sink) {
  const auto width = static_cast<int>(window.points().size());
  scratch_.reserve(width + most_lanes);
  Hit best{.score = sink.score_to_beat(Detector::pulse)};
  Hit strongest{};
  float largest_excess = 0;
  std::array<float, most_levels> maxima{};
  for (int adds = fewest_first_adds; adds <= most_first_adds; ++adds) {
    const int shortest = shortest_span(width, adds);
    for (int span = longest_span(width, adds); span > shortest; --span) {
      if (span % spans_between_checkpoints == 0) sink.checkpoint();
      fold_maxima(window.points().data(), adds, span, rule.levels, scratch_.data(), maxima.data());
      const float* limit = limits + fold_limit_index(rule, adds, fold_bins(span, adds), 0);
      for (int halvings = 0; halvings < rule.levels; ++halvings) {
        const float high = maxima[halvings] / static_cast<float>(adds << halvings);
        const float excess = high - limit[halvings];
        const float score = (high - 1) / (limit[halvings] - 1);
        if (excess <= largest_excess && !(score > best.score)) continue;
        const Hit hit{.detector = Detector::pulse,
                      .bin = window.bin(),
                      .place = window.number(),
                      .power = high - 1,
                      .mean_power = window.mean(),
                      .score = score,
                      .pulse = {adds, span, halvings, limit[halvings]}};
        if (score > best.score) best = hit;
        if (excess > largest_excess) strongest = hit;
        largest_excess = std::max(largest_excess, excess);
      }
    }
  }
  strongest.reported = largest_excess > 0;
  if (best.detector == Detector::pulse) sink.add(best, profile_of(rule, window, best.pulse));
  if (strongest.reported) sink.add(strongest, profile_of(rule, window, strongest.pulse));
}

std::span<const std::uint8_t> PulseFinder::profile_of(const PulseRule& rule,
                                                      const BinWindow& window,
                                                      const Hit::Pulse& fold) {
  int bins = fold_bins(fold.span, fold.first_adds);
  if (bins >> fold.halvings >= rule.profile_limit) return {};
  std::fill_n(scratch_.begin(), bins, 0.0F);
  for (int part = 0; part < fold.first_adds; ++part) {
    const auto points = window.points().subspan(fold_offset(fold.span, fold.first_adds, part));
    for (int bin = 0; bin < bins; ++bin) scratch_[bin] += points[bin];
  }
  for (int halving = 0; halving < fold.halvings; ++halving, bins /= 2) {
    for (int bin = 0; bin < bins / 2; ++bin) scratch_[bin] += scratch_[bin + bins - bins / 2];
  }
  const auto [low, high] = std::ranges::minmax(std::span{scratch_}.first(bins));
  profile_.assign(bins, 0);
  for (int bin = 0; bin < bins && high > low; ++bin) {
    profile_[bin] = static_cast<std::uint8_t>(255 * ((scratch_[bin] - low) / (high - low)));
  }
  return profile_;
}

}  // namespace multibeam::kernels::cpu
