#include "src/spectra/layout.h"

#include <fmt/format.h>

#include <algorithm>
#include <bit>
#include <cmath>

#include "io/error.h"
#include "kernels/slab/drift_bands.h"
#include "kernels/slab/levels.h"

namespace multibeam::spectra {
namespace {

// A whole coarse channel of Green Bank's finest product, which the widest lines' noise needs.
constexpr std::int64_t usual_pixels = 1 << 24;
constexpr std::int64_t most_slab_pixels = 1 << 26;
constexpr std::int64_t most_rows_summed = 2048;
constexpr std::int64_t fewest_level_cells = 32;  // in which noise can be measured

std::int64_t divided_up(std::int64_t count, std::int64_t each) { return (count + each - 1) / each; }

std::int64_t power_of_two_under(std::int64_t count) {
  return static_cast<std::int64_t>(std::bit_floor(static_cast<std::uint64_t>(count)));
}

// A level's filter has three cells, and still gathers nearly all of a line of four.
double widest_of_level(int level) { return std::ldexp(4.0, level); }

}  // namespace

Layout::Layout(io::FilterbankInfo info, const io::Settings& settings,
               const run::Selection& selection)
    : info_{std::move(info)}, rows_{info_.rows} {
  if (info_.channels < fewest_level_cells) {
    throw io::InputError{fmt::format("it has {} channels, and measuring its noise takes {}",
                                     info_.channels, fewest_level_cells)};
  }
  select_rows(selection);
  fit_slopes(settings);
  cut_rows(settings);
  fit_widths(settings);
  cut_channels();
  select_channels(selection);
}

// Those whose middle is selected.
void Layout::select_rows(const run::Selection& selection) {
  if (const auto& time = selection.time_s) {
    const auto row_at = [&](double time_s) {
      return static_cast<std::int64_t>(
          std::clamp(std::ceil(time_s / info_.row_s - 0.5), 0.0, static_cast<double>(info_.rows)));
    };
    first_row_ = row_at(time->low);
    rows_ = row_at(time->high) - first_row_;
  }
  if (rows_ > 0) return;
  throw io::InputError{fmt::format("none of its {} rows of {:.6g} s is in the selected time",
                                   info_.rows, info_.row_s)};
}

void Layout::fit_slopes(const io::Settings& settings) {
  constexpr double most_smear_channels = 4096;
  double limit_hz_s = 0;
  for (const io::DriftRange& range : settings.drift_ranges) {
    limit_hz_s = std::max(limit_hz_s, range.limit_hz_s);
  }
  const double asked = limit_hz_s / std::abs(drift_hz_s(1));
  const double in_band = static_cast<double>(info_.channels) / 8;
  steepest_slope_ = std::min({asked, in_band, most_smear_channels});
  top_level_ = kernels::slab::level_for_slope(steepest_slope_);
  if (steepest_slope_ == asked) return;
  notes_.push_back(fmt::format(
      "drifts are searched to ±{:.3g} Hz/s, which smears a tone over {:.0f} channels of a row",
      std::abs(drift_hz_s(steepest_slope_)), steepest_slope_));
}

// A track strays half its sweep from its middle, and one that crosses it there as far again. The
// widest line needs noise to either side.
std::int64_t Layout::margin_for(std::int64_t rows, int top_level) const {
  const auto sweep = static_cast<std::int64_t>(steepest_slope_ * static_cast<double>(rows + 1));
  const std::int64_t wanted = std::max(sweep + 256, fewest_level_cells / 4 << top_level);
  const std::int64_t step = std::max(power_of_two_under(wanted) / 4, std::int64_t{1} << top_level);
  return divided_up(wanted, step) * step;
}

void Layout::cut_rows(const io::Settings& settings) {
  const auto all = static_cast<double>(rows_);
  const auto asked = static_cast<std::int64_t>(
      settings.block_s > 0 ? std::clamp(std::round(settings.block_s / info_.row_s), 1.0, all)
                           : all);
  std::int64_t rows = std::min(asked, most_rows_summed);
  while (rows * std::min(4 * margin_for(rows, top_level_), info_.channels) > most_slab_pixels)
    --rows;
  spans_ = divided_up(rows_, rows);
  if (rows == asked) return;
  notes_.push_back(fmt::format("its {} rows are searched in {} spans of {:.4g} s", rows_, spans_,
                               all / static_cast<double>(spans_) * info_.row_s));
}

void Layout::fit_widths(const io::Settings& settings) {
  constexpr double usual_width_hz = 10e3;
  constexpr double usual_width_channels = 32;
  const double channel_hz = std::abs(info_.channel_step_hz);
  const double asked = settings.max_width_hz >= 0
                           ? settings.max_width_hz / channel_hz
                           : std::max(usual_width_hz / channel_hz, usual_width_channels);
  const std::int64_t room = most_slab_pixels / most_rows();
  const auto fits = [&](int level) {
    return level < kernels::slab::most_levels && info_.channels >> level >= fewest_level_cells &&
           std::min(2 * margin_for(most_rows(), level) + (fewest_level_cells << level),
                    info_.channels) <= room;
  };
  while (widest_of_level(top_level_) < asked && fits(top_level_ + 1)) ++top_level_;
  widest_channels_ = std::min(asked, widest_of_level(top_level_));
  if (widest_channels_ == asked) return;
  notes_.push_back(fmt::format(
      "lines are sought up to {:.6g} Hz wide, as {}", widest_channels_ * channel_hz,
      info_.channels <= room ? "wider ones would leave too little noise beside them"
                             : "so many rows leave room for no more; `block_s` sums fewer"));
}

void Layout::cut_channels() {
  constexpr std::int64_t usual_most_channels = 1 << 22;
  const std::int64_t usual =
      std::min(power_of_two_under(usual_pixels / most_rows()), usual_most_channels);
  margin_channels_ = margin_for(most_rows(), top_level_);
  const std::int64_t whole_run = fewest_level_cells << top_level_;
  if (16 * whole_run <= usual) margin_channels_ = std::max(margin_channels_, whole_run);

  const std::int64_t room = most_slab_pixels / most_rows();
  slab_channels_ = std::max(usual, 8 * margin_channels_);
  if (info_.channels > room) slab_channels_ = std::min(slab_channels_, room - 2 * margin_channels_);
  const std::int64_t coarse = info_.channels_per_coarse;
  if (coarse > 0 && coarse < slab_channels_) slab_channels_ -= slab_channels_ % coarse;
  slabs_ = divided_up(info_.channels, slab_channels_);
}

void Layout::select_channels(const run::Selection& selection) {
  const auto& band = selection.frequency_hz;
  if (!band) return;
  const auto [low, high] = std::minmax({info_.channel_at(band->low), info_.channel_at(band->high)});
  const auto last = static_cast<double>(info_.channels - 1);
  if (high < -0.5 || low > last + 0.5) {
    const io::Region all = region_of({0, info_.channels, 0, info_.rows});
    throw io::InputError{fmt::format("the selected frequencies miss its band, {:.6f} to {:.6f} MHz",
                                     all.low_hz / 1e6, all.high_hz / 1e6)};
  }
  const auto slab_of = [&](double channel) {
    return std::llround(std::clamp(channel, 0.0, last)) / slab_channels_;
  };
  first_slab_ = slab_of(low);
  slabs_ = slab_of(high) + 1 - first_slab_;
}

SlabShape Layout::shape_for(std::int64_t rows) const {
  return {static_cast<int>(rows),
          static_cast<int>(std::min(slab_channels_ + 2 * margin_channels_, info_.channels)),
          steepest_slope_, top_level_};
}

Part Layout::part(std::int64_t index) const {
  const std::int64_t span = index / slabs_;
  const std::int64_t first_row = span * rows_ / spans_;
  const std::int64_t rows = (span + 1) * rows_ / spans_ - first_row;
  const auto with_margin = [&](std::int64_t margin) {
    const std::int64_t start = (first_slab_ + index % slabs_) * slab_channels_;
    const std::int64_t first = std::max<std::int64_t>(start - margin, 0);
    const std::int64_t end = std::min(start + slab_channels_ + margin, info_.channels);
    return io::Slab{first, end - first, first_row_ + first_row, rows};
  };
  return {with_margin(0), with_margin(margin_channels_)};
}

io::Region Layout::region_of(const io::Slab& slab) const {
  const auto edge_hz = [&](std::int64_t channel) {
    return info_.frequency_hz(static_cast<double>(channel) - 0.5);
  };
  const auto [low_hz, high_hz] =
      std::minmax({edge_hz(slab.first_channel), edge_hz(slab.first_channel + slab.channels)});
  return {.beam = 0,
          .channel = 0,
          .start_s = static_cast<double>(slab.first_row) * info_.row_s,
          .end_s = static_cast<double>(slab.first_row + slab.rows) * info_.row_s,
          .low_hz = low_hz,
          .high_hz = high_hz};
}

}  // namespace multibeam::spectra
