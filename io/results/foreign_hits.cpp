#include "io/results/foreign_hits.h"

#include <algorithm>
#include <cmath>

#include "io/error.h"

namespace multibeam::io {

namespace fs = std::filesystem;

void lay_band_around(std::span<const double> frequencies_hz, double rows, FilterbankInfo& info) {
  const auto [low_hz, high_hz] =
      frequencies_hz.empty() ? std::ranges::minmax({0.0}) : std::ranges::minmax(frequencies_hz);
  const double step_hz = std::abs(info.channel_step_hz);
  const double channels = std::max((high_hz - low_hz) / step_hz + 1, 0x1p20);
  constexpr double most_channels = 0x1p48;  // so that a double can tell them apart
  if (!(info.row_s > 0 && step_hz > 0 && rows >= 0.5 && channels < most_channels &&
        channels * rows * info.row_s * step_hz < 0x1p60 && channels * rows < 0x1p60)) {
    throw InputError{"the sizes of its rows and channels describe no filterbank"};
  }
  info.format = hit_table_format;
  info.rows = std::llround(rows);
  info.channels = std::llround(channels);
  info.first_channel_hz = (low_hz + high_hz - (channels - 1) * info.channel_step_hz) / 2;
}

// turboSETI converts a .fil to .h5 first, and either may have been kept.
std::unique_ptr<Filterbank> find_filterbank(const FilterbankInfo& said, const Folders& folders) {
  Folders places{said.path.parent_path()};
  places.insert(places.end(), folders.begin(), folders.end());
  for (const fs::path& folder : places) {
    for (const fs::path& ending : {said.path.extension(), fs::path{".h5"}, fs::path{".fil"}}) {
      const fs::path path = folder / said.path.filename().replace_extension(ending);
      if (!is_filterbank(path)) continue;
      try {
        std::unique_ptr<Filterbank> filterbank = open_filterbank(path);
        if (is_same_scan(said, filterbank->info())) return filterbank;
      } catch (const InputError&) {  // NOLINT(bugprone-empty-catch): whoever draws from it says why
      }
    }
  }
  return nullptr;
}

Detection carrier_of(double start_hz, double drift_hz_s, double snr, const FilterbankInfo& info) {
  Detection row;
  row.kind = Kind::carrier;
  row.polarization = summed_polarizations;
  row.duration_s = info.duration_s();
  row.time_s = row.duration_s / 2;
  if (info.start_time) row.mjd = to_mjd(*info.start_time, row.time_s);
  row.drift_hz_s = drift_hz_s;
  row.start_frequency_hz = start_hz;
  row.frequency_hz = start_hz + drift_hz_s * row.time_s;
  row.fft_length = info.channels_per_coarse > 0 ? info.channels_per_coarse : info.channels;
  row.bandwidth_hz = std::max(std::abs(info.channel_step_hz), std::abs(drift_hz_s) * info.row_s);
  // As if the SNR were in deviations of the noise, in two polarisations.
  row.power = 1 + std::max(snr, 0.0) / std::sqrt(2 * row.duration_s * row.bandwidth_hz);
  row.snr = snr;
  row.ra_deg = info.ra_deg.value_or(not_applicable);
  row.dec_deg = info.dec_deg.value_or(not_applicable);
  return row;
}

}  // namespace multibeam::io
