#include "src/spectra/layout.h"

#include <fmt/core.h>

#include <algorithm>
#include <bit>
#include <cmath>

#include "io/error.h"

namespace multibeam::spectra {
namespace {

constexpr std::int64_t usual_pixels = 1 << 22;  // of a slab: 16 MiB
constexpr std::int64_t most_pixels = 1 << 26;
constexpr std::int64_t most_rows_summed = 2048;
constexpr std::int64_t fewest_channels = 32;

std::int64_t divided_up(std::int64_t count, std::int64_t each) { return (count + each - 1) / each; }

// A block must be far wider than the widest filter, which would otherwise lose to the fitted line,
// and far narrower than a coarse channel, whose passband bends.
int noise_block_channels(const io::FilterbankInfo& info, double steepest_slope) {
  const auto times_slope = [&](double times, double least) {
    return static_cast<std::int64_t>(
        std::bit_floor(static_cast<std::uint64_t>(std::max(times * steepest_slope, least))));
  };
  std::int64_t wanted = times_slope(64, 1024);
  const std::int64_t coarse = info.channels_per_coarse;
  if (coarse > 0) wanted = std::min(wanted, std::max(coarse / 32, times_slope(16, 64)));
  // The passband has a corner where coarse channels meet.
  for (std::int64_t block = wanted; block < 2 * wanted && block <= coarse; ++block) {
    if (coarse % block == 0 && info.channels % block == 0) return static_cast<int>(block);
  }
  while (info.channels % wanted != 0 && info.channels % wanted < wanted / 2 &&
         wanted < info.channels) {
    ++wanted;
  }
  return static_cast<int>(std::min(wanted, info.channels));
}

}  // namespace

Layout::Layout(io::FilterbankInfo info, const io::Settings& settings,
               const run::Selection& selection)
    : info_{std::move(info)}, rows_{info_.rows} {
  if (info_.channels < fewest_channels) {
    throw io::InputError{fmt::format("it has {} channels, and measuring its noise takes {}",
                                     info_.channels, fewest_channels)};
  }
  select_rows(selection);
  fit_slopes(settings);
  block_channels_ = noise_block_channels(info_, steepest_slope_);
  cut_rows(settings);
  cut_channels(selection);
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
  if (steepest_slope_ == asked) return;
  notes_.push_back(fmt::format(
      "drifts are searched to ±{:.3g} Hz/s, which smears a tone over {:.0f} channels of a row",
      std::abs(drift_hz_s(steepest_slope_)), steepest_slope_));
}

// A track strays half its sweep from its middle, and one that crosses it there as far again.
std::int64_t Layout::margin_for(std::int64_t rows) const {
  const auto sweep = static_cast<std::int64_t>(steepest_slope_ * static_cast<double>(rows + 1));
  return (sweep / block_channels_ + 1) * block_channels_;
}

void Layout::cut_rows(const io::Settings& settings) {
  const auto all = static_cast<double>(rows_);
  const auto asked = static_cast<std::int64_t>(
      settings.block_s > 0 ? std::clamp(std::round(settings.block_s / info_.row_s), 1.0, all)
                           : all);
  std::int64_t rows = std::min(asked, most_rows_summed);
  while (rows > 1 && rows * std::min(4 * margin_for(rows), info_.channels) > most_pixels) --rows;
  spans_ = divided_up(rows_, rows);
  if (rows == asked) return;
  notes_.push_back(fmt::format("its {} rows are searched in {} spans of {:.4g} s", rows_, spans_,
                               all / static_cast<double>(spans_) * info_.row_s));
}

void Layout::cut_channels(const run::Selection& selection) {
  const std::int64_t margin = margin_for(most_rows());
  const std::int64_t wanted = std::max<std::int64_t>(
      std::bit_floor(static_cast<std::uint64_t>(usual_pixels / most_rows())), 8 * margin);
  const std::int64_t room = most_pixels / most_rows();
  slab_channels_ = std::min(wanted, info_.channels <= room ? wanted : room - 2 * margin);
  slab_channels_ = divided_up(slab_channels_, block_channels_) * block_channels_;
  slabs_ = divided_up(info_.channels, slab_channels_);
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

int Layout::most_channels() const {
  return static_cast<int>(std::min(slab_channels_ + 2 * margin_for(most_rows()), info_.channels));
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
  return {with_margin(0), with_margin(margin_for(most_rows()))};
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
