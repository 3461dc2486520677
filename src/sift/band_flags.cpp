#include "src/sift/band_flags.h"

#include <algorithm>
#include <cmath>

#include "io/kind_table.h"
#include "src/cutout/band.h"

namespace multibeam::sift {

std::optional<double> tuning_hz(const io::InputRecord& input, const io::Detection& row) {
  if (const auto& filterbank = input.filterbank) {
    if (filterbank->channels_per_coarse < 1) return {};
    const auto width = static_cast<double>(filterbank->channels_per_coarse);
    const double coarse = std::floor((filterbank->channel_at(row.frequency_hz) + 0.5) / width);
    return filterbank->frequency_hz(coarse * width + std::floor(width / 2));
  }
  const io::RecordingInfo& info = input.info;
  if (io::piece_name(info) || row.channel < 0 ||
      row.channel >= std::ssize(info.center_frequency_hz)) {
    return {};
  }
  return info.center_frequency_hz[row.channel] + cutout::tuning_offset_hz(info, row.time_s);
}

io::Flags band_flags(const io::Detection& row, std::optional<double> tuning_hz,
                     const io::FrequencyMask& mask) {
  constexpr double coarsest_drift_hz_s = 0.05;
  // In a shorter FFT, the bin at 0 Hz holds too much of the band to mean anything.
  constexpr std::int64_t shortest_dc_length = 512;
  io::Flags flags;
  if (!io::traits_of(row.kind).has_frequency) return flags;

  const double resolution_hz_s = row.bandwidth_hz / row.duration_s;
  const double drift_hz_s = std::abs(row.drift_hz_s);
  if (resolution_hz_s <= coarsest_drift_hz_s &&
      drift_hz_s <= std::min(2.1 * resolution_hz_s, coarsest_drift_hz_s)) {
    flags.insert(io::Flag::zero_drift);
  }
  const bool narrow = io::is_summed_tone(row.kind) || row.fft_length >= shortest_dc_length;
  if (tuning_hz && narrow && drift_hz_s <= 3 * resolution_hz_s &&
      std::abs(row.frequency_hz - *tuning_hz) <= 1.01 * row.bandwidth_hz) {
    flags.insert(io::Flag::dc);
  }
  if (mask.contains(row.frequency_hz)) flags.insert(io::Flag::masked);
  return flags;
}

}  // namespace multibeam::sift
