#include "src/sift/band_flags.h"

#include <algorithm>
#include <cmath>

#include "io/kind_table.h"
#include "src/cutout/band.h"

namespace multibeam::sift {
namespace {

// The sky frequency of a coarse channel's 0 Hz. It means nothing in a work unit, which was cut
// digitally from a wider band, or once the frequencies have left the telescope's frame.
std::optional<double> tuning_hz(const io::InputRecord& input, std::int64_t channel, double time_s) {
  if (const auto& filterbank = input.filterbank) {
    const std::int64_t width = filterbank->channels_per_coarse;
    if (width < 1 || !filterbank->rest_frame.empty()) return {};
    const std::int64_t middle = channel * width + width / 2;
    return filterbank->frequency_hz(static_cast<double>(middle));
  }
  const io::RecordingInfo& info = input.info;
  if (io::piece_name(info) || channel < 0 || channel >= std::ssize(info.center_frequency_hz)) {
    return {};
  }
  return info.center_frequency_hz[channel] + cutout::tuning_offset_hz(info, time_s);
}

}  // namespace

// An image needs analogue I and Q. Observatories' back ends sample real voltages and cut channels
// digitally.
std::optional<double> mirror_hz(const io::InputRecord& input, double time_s) {
  const io::RecordingInfo& info = input.info;
  const auto& filterbank = input.filterbank;
  const bool is_digital =
      filterbank
          ? filterbank->channels > filterbank->channels_per_coarse || filterbank->telescope_id > 0
          : info.real_valued || info.center_frequency_hz.size() > 1 || info.antennas > 0 ||
                info.format == "GUPPI RAW" || info.format == "DADA" || info.format == "VDIF";
  return is_digital ? std::nullopt : tuning_hz(input, 0, time_s);
}

io::Flags band_flags(const io::Detection& row, const io::InputRecord& input,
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
  const auto coarse = static_cast<std::int64_t>(io::place_of(row.frequency_hz, row, input).coarse);
  const std::optional<double> zero_hz = tuning_hz(input, coarse, row.time_s);
  if (zero_hz && narrow && drift_hz_s <= 3 * resolution_hz_s &&
      std::abs(row.frequency_hz - *zero_hz) <= 1.01 * row.bandwidth_hz) {
    flags.insert(io::Flag::dc);
  }
  if (mask.contains(row.frequency_hz)) flags.insert(io::Flag::masked);
  return flags;
}

}  // namespace multibeam::sift
