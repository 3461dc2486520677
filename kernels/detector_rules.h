#pragma once

// The shapes and thresholds that the detectors work with, and the index arithmetic that both
// engines share. docs/algorithm.md gives the definitions.

#include <cstdint>

#include "kernels/portable.h"

namespace multibeam::kernels {

struct PeakRule {
  float threshold;
  int first_bin;  // 1 if bin 0 is left out
  // Report every bin over the threshold that is higher than the one below it and no lower than the
  // one above (cyclically), in place of the spectrum's highest alone.
  bool every_peak;
};

struct GaussianRule {
  int points;
  int spectra_per_point;
  int half_width;  // sigma, rounded
  int edge;        // offsets run from edge to points - edge - 1
  float sigma;
  float power_threshold;
  float peak_threshold;
  float chisqr_threshold;
  float null_chisqr_threshold;
  float score_at_thresholds;
};

inline constexpr float gaussian_score_floor = -12;

// The stretches of one bin's history in which triplets and pulses are sought.
struct Windows {
  int spectra;
  int width;
  int advance;
  int count;
};

MULTIBEAM_SHARED int window_start(const Windows& windows, int window) {
  return window == windows.count - 1 ? windows.spectra - windows.width : window * windows.advance;
}

struct TripletRule {
  float threshold;
  // Report only a window's first triplet of the highest power.
  bool strongest_only;
  // Otherwise a window's first so many: later ones could not be in the result.
  int most_per_window;
};

// Folds start from 3, 4 or 5 parts of a window. With `first_adds` parts, spans run down from
// longest_span() to just above shortest_span().
inline constexpr int fewest_first_adds = 3;
inline constexpr int most_first_adds = 5;

MULTIBEAM_SHARED int longest_span(int width, int first_adds) {
  return width * (first_adds - 1) / first_adds;
}

MULTIBEAM_SHARED int shortest_span(int width, int first_adds) {
  return width * (first_adds - 1) / (first_adds + 1);
}

MULTIBEAM_SHARED int fold_bins(int span, int first_adds) { return span / (first_adds - 1); }

// Where part `part` of the first fold starts: part × period, rounded.
MULTIBEAM_SHARED int fold_offset(int span, int first_adds, int part) {
  const int gaps = first_adds - 1;
  return (2 * part * span + gaps) / (2 * gaps);
}

struct PulseRule {
  int levels;         // the first fold and its halvings
  int profile_limit;  // a fold with fewer bins keeps its profile
  int limits_pitch;   // see fold_limit_index()
  float display_threshold;
};

// The table of fold limits holds, for each fold, the mean that its highest bin must pass.
// `first_bins` is fold_bins() of the first fold; this fold has first_bins >> halvings bins.
MULTIBEAM_SHARED int fold_limit_index(const PulseRule& rule, int first_adds, int first_bins,
                                      int halvings) {
  return ((first_adds - fewest_first_adds) * rule.limits_pitch + first_bins) * rule.levels +
         halvings;
}

// Straight tracks through a block's spectra. Each bin reports its highest track if the mean power
// on it, over all polarisations, passes the threshold. Among equals the first by nth_slope() wins.
struct CarrierRule {
  int spectra;
  int steepest_slope_bins;  // slopes run from minus this to plus this
  float noise_power;        // of one bin, as flattening leaves it
  float threshold;          // on the mean, in units of noise_power
};

// 0, -1, 1, -2, 2 and so on. Slopes -1 to 1 are one track, and a steady tone should not drift.
MULTIBEAM_SHARED int nth_slope(int index) { return index % 2 == 0 ? index / 2 : -(index + 1) / 2; }

// A track is named by its bin in the middle of the block, and moves `slope_bins` from the block's
// start to its end. In `spectrum` it lies this many bins higher, cyclically.
MULTIBEAM_SHARED int track_shift(int slope_bins, int spectrum, int spectra) {
  const std::int64_t twice = std::int64_t{slope_bins} * (2 * spectrum + 1 - spectra) + spectra;
  const std::int64_t divisor = 2 * std::int64_t{spectra};
  return static_cast<int>((twice >= 0 ? twice : twice - divisor + 1) / divisor);
}

}  // namespace multibeam::kernels
