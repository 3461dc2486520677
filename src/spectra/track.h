#pragma once

#include <cmath>
#include <span>
#include <vector>

#include "src/spectra/chance.h"
#include "src/spectra/pixels.h"

// The matched filter for one tone, at any channel and slope.
namespace multibeam::spectra {

struct Track {
  double channel = 0;  // at the middle time
  double slope = 0;    // channels a row
  double width = 0;    // of the line itself, in channels; 0 for a pure tone

  [[nodiscard]] double channel_in(int row, int rows) const {
    return channel + slope * (row - (rows - 1) / 2.0);
  }
  // The channels over which one row spreads it.
  [[nodiscard]] double smear() const { return std::sqrt(slope * slope + width * width); }
  // Those that the filter takes.
  [[nodiscard]] Channels channels_in(int row, int rows) const;
  [[nodiscard]] Channels span(int rows) const;
};

// The filter's sums over the pixels that one row has. Its weights w are the shares of a tone's
// power in each channel.
struct RowSum {
  double power = 0;    // of w times the pixel
  double channel = 0;  // their mean
  double w = 0, ww = 0, www = 0;
  double w_next = 0;  // of each w times its neighbour's

  // The power of a tone that would give these sums, in sigmas of one pixel.
  [[nodiscard]] double tone_sigmas(const LocalNoise& noise) const {
    return ww > 0 ? (power - w * noise.level) * noise.line.per_sigma / ww : 0;
  }
};

std::vector<RowSum> sums_along(const Pixels& pixels, const Track& track);

// Noise that was measured without the track's own pixels adds an error of its own.
enum class NoiseFit { with_track, without_track };

Strength strength_of(std::span<const RowSum> sums, Pixels& pixels, NoiseFit fit);

struct FittedTrack {
  Track track;
  Strength strength;
};

FittedTrack measure(Pixels& pixels, const Track& track);

// Moves to the nearest best channel and slope, by steps that are halved from `first_step` down to
// `last_step` channels.
FittedTrack climb(Pixels& pixels, FittedTrack start, double first_step, double last_step);

// What tracks like this one gather on either side of it, in its sigmas, where that is clearly not
// what the measured noise would give.
struct Flanks {
  double raised = 0;  // the higher side
  double spread = 1;

  [[nodiscard]] Strength against(const Strength& strength) const {
    return {(strength.sigmas - raised) / spread, strength.skew};
  }
};

Flanks flanks_of(Pixels& pixels, const Track& track);

}  // namespace multibeam::spectra
