#include "src/cutout/spectrogram.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <numbers>

#include "kernels/chirp_mixer.h"
#include "kernels/cpu/fft.h"
#include "kernels/median.h"

namespace multibeam::cutout {
namespace {

// Recordings come in any unit, and the squares of some would not fit a float.
float unit_scale(const Zoom& zoom) {
  float highest = 0;
  for (const io::Sample sample : zoom.samples) highest = std::max(highest, std::abs(sample.real()));
  return std::isnormal(highest) ? 1 / highest : 1;
}

}  // namespace

std::vector<float> hann_window(int length) {
  std::vector<float> window(length);
  for (int i = 0; i < length; ++i) {
    window[i] = static_cast<float>(std::pow(std::sin(std::numbers::pi * i / length), 2));
  }
  return window;
}

void follow_track(const Zoom& zoom, const StraightTrack& track, std::ptrdiff_t first,
                  std::span<io::Sample> out) {
  const double rate_hz = zoom.sample_rate_hz;
  kernels::ChirpMixer unmix{(zoom.center_hz - track.frequency_hz) / rate_hz,
                            -track.drift_hz_s / (rate_hz * rate_hz),
                            (zoom.start_s - track.time_s) * rate_hz + static_cast<double>(first)};
  for (std::ptrdiff_t position = first; io::Sample & sample : out) {
    const bool is_there = position >= 0 && position < std::ssize(zoom.samples);
    sample = unmix(is_there ? zoom.samples[position] : io::Sample{});
    ++position;
  }
}

Spectrogram spectrogram(std::span<const Zoom> zooms, const SpectrogramRequest& request) {
  const double rate_hz = zooms.front().sample_rate_hz;
  const int length =
      static_cast<int>(std::clamp(std::round(rate_hz / request.bin_hz), 3.0, 0x1p22));
  const double bin_hz = rate_hz / length;
  // Spectra step by the time asked for, so that they stay on the search's own.
  const double step_s = 1 / request.bin_hz;
  const double first_step = std::ceil((request.time_s.low - request.track.time_s) / step_s + 0.25);
  const double last_step = std::floor((request.time_s.high - request.track.time_s) / step_s - 0.25);
  const int half =
      std::min(static_cast<int>(std::ceil(request.half_width_hz / bin_hz)), (length - 1) / 2);
  Spectrogram out{.frequency_hz = {-(half + 0.5) * bin_hz, (half + 0.5) * bin_hz},
                  .columns = 2 * half + 1,
                  .rows = std::max(static_cast<int>(last_step - first_step) + 1, 1)};
  out.time_s.low = request.track.time_s + (first_step - 0.5) * step_s;
  out.time_s.high = out.time_s.low + out.rows * step_s;
  out.power.resize(static_cast<std::size_t>(out.rows) * out.columns);

  const kernels::cpu::Fft fft{{.length = length, .in_place = true}};
  const std::vector<float> window =
      request.tapered ? hann_window(length) : std::vector<float>(length, 1);
  kernels::cpu::Buffer<io::Sample> spectrum(length);
  std::vector<float> powers(out.power.size());
  for (const Zoom& zoom : zooms) {
    const float scale = unit_scale(zoom);
    auto power = powers.begin();
    for (int row = 0; row < out.rows; ++row) {
      const double time_s = out.row_time_s(row);
      follow_track(zoom, request.track,
                   std::llround((time_s - zoom.start_s) * rate_hz - length / 2.0),
                   {spectrum.data(), static_cast<std::size_t>(length)});
      for (int i = 0; i < length; ++i) spectrum[i] *= window[i] * scale;
      fft.run(spectrum.data(), spectrum.data());
      for (int bin = -half; bin <= half; ++bin) {
        const float value = std::norm(spectrum[(bin + length) % length]);
        const bool in_band = zoom.band_hz.contains(request.track.at(time_s) + bin * bin_hz);
        *power++ = in_band && value > 0 ? value : no_data;
      }
    }
    const double noise = median_power(powers) / std::numbers::ln2;
    for (std::size_t cell = 0; cell < powers.size(); ++cell) {
      out.power[cell] +=
          static_cast<float>(powers[cell] / noise / static_cast<double>(zooms.size()));
    }
  }
  return out;
}

Spectrogram shrunk(const Spectrogram& full, int most_columns, int most_rows) {
  const int across = (full.columns + most_columns - 1) / most_columns;
  const int down = (full.rows + most_rows - 1) / most_rows;
  Spectrogram out{.columns = full.columns / across, .rows = full.rows / down};
  // What does not fill a cell is trimmed from both ends.
  const int left = full.columns % across / 2;
  const int top = full.rows % down / 2;
  const auto trimmed = [](Interval whole, int cells, int first, int kept) {
    const double cell = whole.width() / cells;
    return Interval{whole.low + first * cell, whole.low + (first + kept) * cell};
  };
  out.frequency_hz = trimmed(full.frequency_hz, full.columns, left, out.columns * across);
  out.time_s = trimmed(full.time_s, full.rows, top, out.rows * down);
  for (int row = 0; row < out.rows; ++row) {
    for (int column = 0; column < out.columns; ++column) {
      double sum = 0;
      int count = 0;
      for (int cell = 0; cell < across * down; ++cell) {
        const float power =
            full.at(top + row * down + cell / across, left + column * across + cell % across);
        if (!std::isfinite(power)) continue;
        sum += power;
        ++count;
      }
      out.power.push_back(count > 0 ? static_cast<float>(sum / count) : no_data);
    }
  }
  return out;
}

double median_power(std::span<const float> powers) {
  std::vector<float> usable;
  std::ranges::copy_if(powers, std::back_inserter(usable),
                       [](float power) { return power > 0 && std::isfinite(power); });
  if (usable.empty()) return no_data;
  return kernels::median_of(usable);
}

}  // namespace multibeam::cutout
