#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "src/voltage/strong_lines/spectrogram.h"
#include "src/voltage/strong_lines/track.h"

namespace multibeam::voltage::strong_lines {

// Levels are a line's mean power over the block, in units of the noise in one cell.
struct CleanerRules {
  std::int64_t samples = 0;
  double sample_rate_hz = 0;
  int frame_samples = 0;
  double boxcar_share = 0;  // of the band, over which the engine flattens
  double strong_level = 0;
  double lasting_duty = 0;  // a line with a lower duty is a transient
  // Transients are turned down to this level, for the detectors that can tell what they are.
  double transient_level = 0;
  double pulsed_level = 0;  // lower, since folding adds up a whole train
};

// A line that was taken out or turned down. Times and frequencies are in the engine's frame.
struct Line {
  double time_s = 0, duration_s = 0, frequency_hz = 0, drift_hz_s = 0;
  double spread_hz = 0;  // the width within which it strays from that track
  double cn0_hz = 0;     // its mean
  double peak_time_s = 0, peak_cn0_hz = 0;
  int frame_samples = 0;  // of the frames in which the peak was measured
  bool lasting = false;
  std::int64_t parts = 1;  // itself and the sidebands that went with it
};

// Takes the strong lines out of one polarisation of a block.
class Cleaner {
 public:
  Cleaner(kernels::Device& device, kernels::Array<Complex>& on_host, const CleanerRules& rules);

  [[nodiscard]] const CleanerRules& rules() const { return rules_; }
  [[nodiscard]] std::vector<kernels::Outline> outlines(std::span<const Complex* const> series) {
    return long_frames_.outlines(series);
  }
  std::vector<Line> clean(std::span<Complex> samples, std::uint64_t seed);

 private:
  struct Found {
    Summary summary;
    double keep = 1;  // the share of its amplitude that stays
    bool lasting = false;
    std::int64_t parts = 1;
  };

  bool edit_on_host(std::span<Complex> samples, const auto& edit);
  std::optional<Line> subtract_offset(std::span<Complex> samples) const;
  bool needs_levelling();
  void examine(std::span<const Complex> samples, const Spectrogram::Peak& seed);
  [[nodiscard]] bool is_pulsed(std::span<const Complex> samples, const Path& path);
  std::vector<Found> measure_trains(std::span<const Complex> samples, double least_level,
                                    std::vector<Patch>* patches);
  void subtract(std::span<Complex> samples, std::span<const Found> trains);
  void clean_pulsed(std::span<Complex> samples, std::uint64_t seed, std::vector<Line>& lines);
  [[nodiscard]] double level_of(const Spectrogram& spectrogram, const Summary& summary) const;
  [[nodiscard]] double keep_of_transient(double level) const;
  [[nodiscard]] Line describe(const Spectrogram& spectrogram, const Found& found) const;

  kernels::Device& device_;
  kernels::Array<Complex>& on_host_;
  CleanerRules rules_;
  Spectrogram long_frames_;
  std::optional<Spectrogram> short_frames_;  // absent if the block is too short to need them
  std::vector<Found> found_;
  std::vector<Summary> pulsed_;
  std::vector<Patch> patches_;
};

}  // namespace multibeam::voltage::strong_lines
