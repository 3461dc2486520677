#include "src/spectra/blanks.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <numeric>

#include "kernels/cpu/pixel_rows.h"

namespace multibeam::spectra {
namespace {

constexpr float blank = std::numeric_limits<float>::quiet_NaN();

struct Run {
  std::int64_t first = 0;
  std::int64_t count = 0;
};

std::vector<Run> runs_of(std::span<const std::int64_t> values, std::int64_t wanted) {
  std::vector<Run> runs;
  for (std::int64_t at = 0; at < std::ssize(values); ++at) {
    if (values[at] != wanted) continue;
    if (runs.empty() || runs.back().first + runs.back().count != at) runs.push_back({at, 0});
    ++runs.back().count;
  }
  // A mask may leave thousands. The short ones are then stated as a share.
  constexpr std::size_t most_runs = 64;
  for (std::int64_t shortest = 2; runs.size() > most_runs; shortest *= 2) {
    std::erase_if(runs, [&](const Run& run) { return run.count < shortest; });
  }
  return runs;
}

std::int64_t total_of(std::span<const Run> runs) {
  std::int64_t total = 0;
  for (const Run& run : runs) total += run.count;
  return total;
}

// Whether the noise of these whole numbers reaches down to 0, as its share of ones shows.
bool is_zero_power(const io::Slab& piece, std::span<const float> power, std::int64_t stride) {
  std::int64_t ones = 0;
  for (std::int64_t row = 0; row < piece.rows; ++row) {
    for (const float value : power.subspan(row * stride, piece.channels)) {
      if (std::isfinite(value) && value != std::trunc(value)) return false;
      ones += std::abs(value) == 1 ? 1 : 0;
    }
  }
  return 1000 * ones > piece.rows * piece.channels;
}

}  // namespace

void Blanks::mark(const io::Slab& piece, std::span<float> power, std::int64_t stride) {
  const auto& [own, read] = part_;
  const std::int64_t first = piece.first_channel - read.first_channel;
  const bool is_own = piece.first_channel >= own.first_channel &&
                      piece.first_channel < own.first_channel + own.channels;
  std::optional<bool> zero_is_power;
  for (std::int64_t row = 0; row < piece.rows; ++row) {
    const std::span<float> pixels = power.subspan(row * stride, piece.channels);
    if (!kernels::cpu::may_have_blanks(pixels)) continue;
    if (!zero_is_power) zero_is_power = is_zero_power(piece, power, stride);
    mark_row(pixels, first, *zero_is_power);
    if (!is_own) continue;
    of_rows_.resize(read.rows);
    of_channels_.resize(read.channels);
    std::int64_t count = 0;
    for (std::int64_t channel = 0; channel < piece.channels; ++channel) {
      const int missing = std::isnan(pixels[channel]) ? 1 : 0;
      of_channels_[first + channel] += missing;
      count += missing;
    }
    of_rows_[piece.first_row - read.first_row + row] += count;
  }
}

void Blanks::mark_row(std::span<float> power, std::int64_t first, bool zero_is_power) {
  constexpr std::int64_t longest_chance_run = 63;
  if (zero_is_power) zeros_of_channels_.resize(part_.read.channels);
  std::int64_t run_start = 0;
  for (std::int64_t at = 1; at <= std::ssize(power); ++at) {
    const float value = power[run_start];
    if (at < std::ssize(power) && power[at] == value) continue;
    for (std::int64_t each = run_start; each < at && value == 0 && zero_is_power; ++each) {
      ++zeros_of_channels_[first + each];
      if (!dead_channels_.empty() && dead_channels_[first + each]) power[each] = blank;
    }
    if (at - run_start > longest_chance_run || !std::isfinite(value) ||
        (value == 0 && !zero_is_power)) {
      std::fill(power.begin() + run_start, power.begin() + at, blank);
    }
    run_start = at;
  }
}

bool Blanks::found_dead_channels() {
  constexpr std::int64_t fewest_rows = 32;  // in which even one bit is not all zeros by chance
  const std::int64_t rows = part_.read.rows;
  if (rows < fewest_rows || !dead_channels_.empty()) return false;
  if (std::ranges::find(zeros_of_channels_, rows) == zeros_of_channels_.end()) return false;
  for (const std::int64_t zeros : zeros_of_channels_) dead_channels_.push_back(zeros == rows);
  of_rows_.clear();
  of_channels_.clear();
  return true;
}

bool Blanks::are_all() const {
  return std::reduce(of_rows_.begin(), of_rows_.end()) == part_.own.rows * part_.own.channels;
}

std::vector<io::Omission> Blanks::omissions(const Layout& layout) const {
  const auto& [own, read] = part_;
  const auto without_band = [&](const io::Slab& slab) {
    const io::Region region = layout.region_of(slab);
    return io::Region{.start_s = region.start_s, .end_s = region.end_s};
  };
  const std::vector<Run> channels = runs_of(of_channels_, own.rows);
  std::vector<io::Omission> omissions;
  omissions.reserve(channels.size());
  for (const Run& run : channels) {
    omissions.push_back(
        {layout.region_of({read.first_channel + run.first, run.count, own.first_row, own.rows}),
         "blank channels"});
  }
  const std::vector<Run> rows = runs_of(of_rows_, own.channels);
  for (const Run& run : rows) {
    omissions.push_back(
        {without_band({own.first_channel, own.channels, own.first_row + run.first, run.count}),
         "blank rows"});
  }
  const std::int64_t all = own.rows * own.channels;
  const std::int64_t listed =
      all - (own.rows - total_of(rows)) * (own.channels - total_of(channels));
  const std::int64_t scattered = std::reduce(of_rows_.begin(), of_rows_.end()) - listed;
  if (scattered > 0) {
    omissions.push_back({.region = without_band(own),
                         .reason = "scattered blank pixels",
                         .share = static_cast<double>(scattered) / static_cast<double>(all)});
  }
  return omissions;
}

}  // namespace multibeam::spectra
