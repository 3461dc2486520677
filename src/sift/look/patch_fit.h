#pragma once

#include <optional>

#include "src/cutout/spectrogram.h"

// What a patch from cutout::fine_spectrogram holds along its middle. Powers are in units of the
// noise.
namespace multibeam::sift {

struct Parabola {
  double excess = 0;
  double curvature_hz_s2 = 0;
  // From the patch's track to the straight one that fits it best, at the middle time.
  double offset_hz = 0;
  double drift_hz_s = 0;
};

inline constexpr int most_sag_bins = 4;

// The strongest within a few bins of the track. Unset if the patch is too short to show one.
std::optional<Parabola> fit_parabola(const cutout::Spectrogram& patch);

struct Presence {
  double excess = 0;
  double log_chance = 0;     // that noise, or lines that only cross the track, give as much
  double middle_sigmas = 0;  // on the expected track itself
  double adds = 0;           // of powers, whose mean has the noise of that track
};

// Of a narrow line that lasts through the patch, within three times these errors of the track. What
// fits another track better, or is much wider, is not that line.
std::optional<Presence> seek_line(const cutout::Spectrogram& patch, double frequency_error_hz,
                                  double drift_error_hz_s);

// Whether the brightest moment along the middle is where a line of another drift passes through.
bool is_only_crossed(const cutout::Spectrogram& patch);

// Whether the power along the middle in this time stands out only against quieter times, or against
// the mean noise by which it was detected, and not against the frequencies beside it.
bool is_part_of_a_wide_event(const cutout::Spectrogram& patch, cutout::Interval time_s,
                             double detected_power);

}  // namespace multibeam::sift
