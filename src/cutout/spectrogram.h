#pragma once

#include <limits>
#include <span>
#include <vector>

#include "src/cutout/band.h"

// Power along a track, with its drift taken out.
namespace multibeam::cutout {

inline constexpr float no_data = std::numeric_limits<float>::quiet_NaN();

// Of a fine spectrogram. Its columns overlap, so that a tone loses almost nothing between two.
inline constexpr int columns_per_bin = 4;
inline constexpr int most_fine_rows = 128;

// Power over frequency and time, in units of the noise. NaN where there is no data.
struct Spectrogram {
  Interval frequency_hz;  // from the first column's lower edge to the last one's upper
  Interval time_s;
  int columns = 0;
  int rows = 0;
  std::vector<float> power;  // row by row, earliest first

  [[nodiscard]] float at(int row, int column) const {
    return power[static_cast<std::size_t>(row) * columns + column];
  }
  [[nodiscard]] double column_hz() const { return frequency_hz.width() / columns; }
  [[nodiscard]] double row_time_s(int row) const {
    return time_s.low + (row + 0.5) * time_s.width() / rows;
  }
};

// A straight line in time and frequency.
struct StraightTrack {
  double time_s = 0;
  double frequency_hz = 0;
  double drift_hz_s = 0;
  [[nodiscard]] double at(double when_s) const {
    return frequency_hz + drift_hz_s * (when_s - time_s);
  }
};

// A narrow band of one stream, for a while.
struct Zoom {
  double start_s = 0;
  double center_hz = 0;  // on the sky
  double sample_rate_hz = 0;
  Interval band_hz;  // of its channel; what lies outside is left blank
  std::span<const io::Sample> samples;
};

struct SpectrogramRequest {
  StraightTrack
      track;  // on the sky; it follows the middle column; one spectrum is centred on its time
  Interval time_s;
  double bin_hz = 0;
  double half_width_hz = 0;
  bool tapered = false;  // hides a strong line's sidelobes, at some cost in sensitivity
};

std::vector<float> hann_window(int length);

// The zoom's samples from `first` on, with the track moved to 0 Hz. Zeros beyond its ends.
void follow_track(const Zoom& zoom, const StraightTrack& track, std::ptrdiff_t first,
                  std::span<io::Sample> out);

// The mean over the zooms, which are polarisations. Frequencies count from the track.
Spectrogram spectrogram(std::span<const Zoom> zooms, const SpectrogramRequest& request);

// With neighbouring cells averaged until there are at most so many.
Spectrogram shrunk(const Spectrogram& full, int most_columns, int most_rows);

// Of the finite, positive values; NaN if there are none.
double median_power(std::span<const float> powers);

}  // namespace multibeam::cutout
