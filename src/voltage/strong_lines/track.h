#pragma once

#include <vector>

#include "src/voltage/strong_lines/spectrogram.h"

// Follows one line through a spectrogram, and measures it.
namespace multibeam::voltage::strong_lines {

// A line's place in each frame, in bins; NaN where it is not known.
using Path = std::vector<double>;

// The straight path through `seed` that gathers the most power, which also threads the pulses of
// a train; or, if that gathers clearly less, the ridge that leads away from `seed`.
Path find_path(const Spectrogram& spectrogram, const Spectrogram::Peak& seed);

// A line in one frame.
struct Slice {
  Patch patch{};     // where it and its sidelobes stand over the noise, with a margin
  double power = 0;  // in the patch, less the noise
  double centre_bin = 0;
  bool hidden = false;   // it cannot be measured: behind an earlier line, or at the block's end
  bool present = false;  // the line stands over the noise
  bool touches = false;  // its patch meets an earlier line's
};

// One for each frame in which the path lies within the band.
std::vector<Slice> slices_along(const Spectrogram& spectrogram, const Path& path);

struct Summary {
  double mean_power = 0;  // over the frames in which the line could be seen
  double duty = 0;        // the share of those that it would fill at its typical power
  double touching = 0;    // the share of its power that lies beside earlier lines
  int first_frame = 0, last_frame = 0;  // of those in which it is present
  int longest_burst_frames = 0;
  Slice strongest;
  // The straight line that fits it best, and how far it strays from that.
  double frame = 0, bin = 0, bins_per_frame = 0, rms_bins = 0;

  [[nodiscard]] double bin_at(double other_frame) const {
    return bin + bins_per_frame * (other_frame - frame);
  }
};

Summary summarize(const std::vector<Slice>& slices);

}  // namespace multibeam::voltage::strong_lines
