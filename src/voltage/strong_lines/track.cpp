#include "src/voltage/strong_lines/track.h"

#include <algorithm>
#include <cmath>
#include <limits>

#include "src/tracks/line_fit.h"

namespace multibeam::voltage::strong_lines {
namespace {

using Peak = Spectrogram::Peak;

constexpr float present_level = 7;  // noise passes in one cell of a thousand
constexpr double unknown = std::numeric_limits<double>::quiet_NaN();

int nearest(double bin) { return static_cast<int>(std::floor(bin + 0.5)); }

Peak highest_near(const Spectrogram& spectrogram, int frame, double bin, int reach) {
  Peak best{0, frame, nearest(bin)};
  for (int other = nearest(bin) - reach; other <= nearest(bin) + reach; ++other) {
    const float level = spectrogram.level(frame, other);
    if (level > best.level) best = {level, frame, other};
  }
  return best;
}

// Tries slopes up to ±`steepest` bins a frame, judged over `reach` frames either side of the seed.
double best_slope(const Spectrogram& spectrogram, const Peak& seed, int reach, double steepest) {
  const int first = std::max(seed.frame - reach, 1);
  const int last = std::min(seed.frame + reach, spectrogram.frames() - 2);
  const int span = std::max(seed.frame - first, last - seed.frame);
  const double step = 1.5 / span;
  const int each_way = nearest(steepest / step);
  const std::vector<float> sums = spectrogram.sums_along(
      {{seed.frame, seed.bin}, first, last, (last - first) / 300 + 1, span, each_way});
  const auto best = std::ranges::max_element(sums);
  // A lone burst fits any slope.
  return *best > 1.02F * sums[each_way] ? step * (best - sums.begin() - each_way) : 0;
}

Path straight_path(const Spectrogram& spectrogram, double frame, double bin, double slope) {
  Path path(spectrogram.frames());
  for (int other = 0; other < spectrogram.frames(); ++other) {
    path[other] = bin + slope * (other - frame);
  }
  return path;
}

// It coasts behind earlier lines and through short fades.
void follow_ridge(const Spectrogram& spectrogram, const Peak& seed, double slope, int direction,
                  Path& path) {
  constexpr int most_misses = 6;
  double bin = seed.bin;
  double recent_level = seed.level;
  int misses = 0;
  int coasted = 0;
  slope *= direction;
  for (int frame = seed.frame + direction; frame >= 0 && frame < spectrogram.frames();
       frame += direction) {
    bin += slope;
    if (misses == most_misses || !spectrogram.holds(nearest(bin))) break;
    const int reach = 4 + nearest(std::abs(slope) / 2) + std::min(coasted, 16);
    const Peak next = highest_near(spectrogram, frame, bin, reach);
    ++coasted;
    if (next.level >= std::max(1.3 * present_level, recent_level / 30)) {
      slope += 0.4 * (next.bin - bin) / coasted;
      bin = next.bin;
      recent_level = std::sqrt(recent_level * next.level);
      misses = coasted = 0;
    } else if (!spectrogram.claimed(frame, nearest(bin))) {
      ++misses;
    }
    path[frame] = bin;
  }
}

double level_along(const Spectrogram& spectrogram, const Path& path) {
  double sum = 0;
  for (int frame = 0; frame < spectrogram.frames(); ++frame) {
    if (std::isnan(path[frame]) || spectrogram.is_end(frame)) continue;
    sum += std::max(highest_near(spectrogram, frame, path[frame], 1).level - 2, 0.0F);
  }
  return sum;
}

// How many bins from its top the line falls to the noise, or to the foot of another line.
int reach_of(const Spectrogram& spectrogram, const Peak& top, int direction) {
  const float quiet = 2.5F * spectrogram.loudness(top.frame);
  float lowest = top.level;
  int reach_at_lowest = 0;
  for (int reach = 0;; ++reach) {
    const int span = 2 + reach / 4;  // wide skirts are ragged, so look further ahead on them
    float sum = 0;
    for (int i = 1; i <= span; ++i) {
      sum += spectrogram.level(top.frame, top.bin + direction * (reach + i));
    }
    const float ahead = sum / static_cast<float>(span);
    if (ahead < quiet) return reach;
    if (ahead > 10 * lowest) return reach_at_lowest;
    if (ahead < lowest) {
      lowest = ahead;
      reach_at_lowest = reach;
    }
  }
}

Slice slice_at(const Spectrogram& spectrogram, int frame, double bin) {
  constexpr int least_reach = 2;
  Slice slice{.patch = {frame, nearest(bin) - least_reach, nearest(bin) + least_reach},
              .centre_bin = bin,
              .hidden = spectrogram.is_end(frame) || spectrogram.claimed(frame, nearest(bin))};
  const Peak top = highest_near(spectrogram, frame, bin, least_reach);
  slice.present = top.level >= present_level * spectrogram.loudness(frame);
  int low = slice.patch.low;
  int high = slice.patch.high;
  if (slice.present) {
    const int below = reach_of(spectrogram, top, -1);
    const int above = reach_of(spectrogram, top, 1);
    low = top.bin - below - 1;
    high = top.bin + above + 1;
    // Sidelobes that are lost in one frame's noise still add up over the block.
    slice.patch.low = low - 1 - below / 2;
    slice.patch.high = high + 1 + above / 2;
  }
  double moment = 0;
  for (int other = low; other <= high; ++other) {
    const float power = spectrogram.power(frame, other);
    if (power == 0) continue;
    const double excess = power - spectrogram.noise(other) * spectrogram.loudness(frame);
    slice.power += excess;
    moment += excess * other;
  }
  if (slice.present && slice.power > 0) {
    slice.centre_bin = std::clamp<double>(moment / slice.power, low, high);
  }
  slice.touches = spectrogram.claimed(frame, slice.patch.low - 1) ||
                  spectrogram.claimed(frame, slice.patch.high + 1);
  return slice;
}

bool is_seen(const Slice& slice) { return slice.present && !slice.hidden && slice.power > 0; }

bool is_bright(const Slice& slice, const Summary& line) {
  return slice.power > line.strongest.power / 8;
}

// Some straight line runs through any two, so they show no drift.
bool is_two_bursts(std::span<const Slice> slices, const Summary& line) {
  constexpr int longest_brief_frames = 5;
  int bursts = 0;
  for (bool was_on = false; const Slice& slice : slices) {
    const bool is_on = is_seen(slice) && slice.power > line.strongest.power / 20;
    bursts += is_on && !was_on ? 1 : 0;
    was_on = is_on;
  }
  return bursts == 2 && line.longest_burst_frames <= longest_brief_frames;
}

// Passes over the faint slices at one end: noise along a long path would stretch a short burst.
template <class Iterator>
Iterator first_of_line(Iterator slice, const Summary& line, double all_power) {
  for (double passed = 0;; ++slice) {
    if (!is_seen(*slice)) continue;
    passed += slice->power;
    if (is_bright(*slice, line) || passed > 0.05 * all_power) return slice;
  }
}

// Least squares, weighted by power. Later rounds drop the frames in which another line pulls.
void fit_line(std::span<const Slice> slices, Summary& line) {
  line.frame = line.strongest.patch.frame;
  line.bin = line.strongest.centre_bin;
  double limit_bins = std::numeric_limits<double>::infinity();
  for (int round = 0; round < 3; ++round) {
    tracks::LineFit rest;
    for (const Slice& slice : slices) {
      const double off_bins = slice.centre_bin - line.bin_at(slice.patch.frame);
      if (!is_seen(slice) || std::abs(off_bins) > limit_bins) continue;
      rest.add(slice.patch.frame, off_bins, slice.power);
    }
    if (rest.weight == 0) return;
    const double slope = rest.xx > 0.5 * rest.weight ? rest.slope() : 0;
    line.bin = line.bin_at(rest.x) + rest.y;
    line.frame = rest.x;
    line.bins_per_frame += slope;
    line.rms_bins = std::sqrt(std::max(rest.yy - slope * rest.xy, 0.0) / rest.weight);
    limit_bins = 3 * line.rms_bins + 0.01;
  }
}

}  // namespace

Path find_path(const Spectrogram& spectrogram, const Peak& seed) {
  // In bins a frame. At 10 kS/s a bin a frame is 2.8 Hz/s.
  constexpr double steepest_straight = 4.5;
  constexpr double steepest_ridge = 48;
  Path straight =
      straight_path(spectrogram, seed.frame, seed.bin,
                    best_slope(spectrogram, seed, spectrogram.frames(), steepest_straight));
  const std::vector<Slice> slices = slices_along(spectrogram, straight);
  const Summary fit = summarize(slices);
  Path fitted = straight_path(spectrogram, fit.frame, fit.bin, fit.bins_per_frame);
  if (std::abs(fitted[seed.frame] - seed.bin) <= 2) straight = std::move(fitted);
  if (is_two_bursts(slices, fit)) straight = straight_path(spectrogram, seed.frame, seed.bin, 0);

  Path ridge(spectrogram.frames(), unknown);
  ridge[seed.frame] = seed.bin;
  const double slope = best_slope(spectrogram, seed, 3, steepest_ridge);
  follow_ridge(spectrogram, seed, slope, 1, ridge);
  follow_ridge(spectrogram, seed, slope, -1, ridge);
  const bool bends = level_along(spectrogram, ridge) > 1.2 * level_along(spectrogram, straight);
  return bends ? ridge : straight;
}

std::vector<Slice> slices_along(const Spectrogram& spectrogram, const Path& path) {
  spectrogram.expect(path);
  std::vector<Slice> slices;
  for (int frame = 0; frame < spectrogram.frames(); ++frame) {
    const bool in_band = path[frame] > -1 && path[frame] < spectrogram.length();
    if (!in_band) continue;
    slices.push_back(slice_at(spectrogram, frame, path[frame]));
  }
  return slices;
}

Summary summarize(const std::vector<Slice>& slices) {
  Summary line;
  double sum = 0, square_sum = 0, seen_sum = 0;
  int visible = 0;
  for (const Slice& slice : slices) {
    if (slice.hidden) continue;
    ++visible;
    sum += slice.power;
    square_sum += slice.power * slice.power;
    if (!is_seen(slice)) continue;
    seen_sum += slice.power;
    if (slice.touches) line.touching += slice.power;
    if (slice.power > line.strongest.power) line.strongest = slice;
  }
  if (seen_sum == 0) return line;
  line.mean_power = sum / visible;
  line.duty = sum * sum / (square_sum * visible);
  line.touching /= seen_sum;
  int burst = 0;
  for (const Slice& slice : slices) {
    burst = is_bright(slice, line) ? burst + 1 : 0;
    line.longest_burst_frames = std::max(line.longest_burst_frames, burst);
  }
  const auto first = first_of_line(slices.begin(), line, seen_sum);
  const auto end = first_of_line(slices.rbegin(), line, seen_sum).base();
  line.first_frame = first->patch.frame;
  line.last_frame = std::prev(end)->patch.frame;
  fit_line({first, end}, line);
  return line;
}

}  // namespace multibeam::voltage::strong_lines
