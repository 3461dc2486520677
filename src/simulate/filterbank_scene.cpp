#include "src/simulate/filterbank_scene.h"

#include <cmath>

#include "io/results/run_record.h"
#include "kernels/noise.h"
#include "src/simulate/lines.h"

namespace multibeam::simulate {
namespace {

// Signals are read against the band and the span of the filterbank.
void mirror_filterbank(const io::FilterbankInfo& filterbank, Scene& scene) {
  scene.info = io::input_record_of(filterbank, scene.background_overrides).info;
  scene.info.center_frequency_hz = {middle_channel_hz(filterbank)};
}

Signal tone_of(const Signal& many, std::uint64_t signal_seed, std::int64_t index) {
  Signal tone = many;
  tone.shape = Shape::tone;
  if (many.shape == Shape::comb) {
    tone.offset_hz += static_cast<double>(index) * many.spacing_hz;
    tone.cn0_hz *= -std::log1p(-kernels::random_share(signal_seed, index));
  } else {
    const Line line = line_of(many, signal_seed, index);
    tone.offset_hz = line.offset_hz;
    tone.drift_hz_s = line.drift_hz_s;
  }
  return tone;
}

}  // namespace

void describe_power_noise(const io::TomlValue& root, Scene& scene) {
  for (const std::string_view key : {"sample_rate_hz", "samples", "duration_s", "channels", "beams",
                                     "slew_deg_s", "beam_width_deg"}) {
    if (const auto value = root.find(key)) value->fail("is not for a filterbank; leave it out");
  }
  const io::RecordingInfo& said = scene.info;
  if (said.beams.size() > 1) root.at("beam").fail("is given more than once; a filterbank has one");
  const io::TomlValue table = root.at("filterbank");
  table.allow_only({"coarse_channels", "channels_per_coarse", "resolution_hz", "rows", "spectra",
                    "bandpass", "dc_spike"});
  const auto count = [&](std::string_view key, std::int64_t most, std::int64_t otherwise) {
    const auto value = table.find(key);
    return value ? value->integer_in(1, most) : otherwise;
  };
  const auto is_on = [&](std::string_view key) {
    const auto value = table.find(key);
    return !value || value->boolean();
  };
  // The defaults are Breakthrough Listen's finest product at Green Bank.
  const auto resolution = table.find("resolution_hz");
  const double resolution_hz = resolution ? resolution->number_in(1e-6, 1e9) : 187.5e6 / 0x1p26;
  const std::int64_t per_coarse = count("channels_per_coarse", 1 << 24, 1 << 20);
  const std::int64_t channels = per_coarse * count("coarse_channels", 1 << 12, 1);
  const std::int64_t spectra = count("spectra", 1 << 24, 51);
  const int polarizations = root.find("polarizations") ? said.polarizations : 2;
  io::FilterbankInfo info{.format = said.format,
                          .channels = channels,
                          .rows = count("rows", (std::int64_t{1} << 44) / channels, 16),
                          .channel_step_hz = -resolution_hz,
                          .row_s = static_cast<double>(spectra) / resolution_hz,
                          .channels_per_coarse = per_coarse,
                          .start_time = said.start_time,
                          .ra_deg = said.beams[0].ra_deg,
                          .dec_deg = said.beams[0].dec_deg,
                          .source_name = said.source_name};
  info.first_channel_hz = said.center_frequency_hz[0] - middle_channel_hz(info);
  scene.power = {.info = info,
                 .adds = static_cast<double>(spectra * polarizations),
                 .bandpass = is_on("bandpass"),
                 .dc_spike = is_on("dc_spike")};
  mirror_filterbank(info, scene);
}

void describe_power_background(Scene& scene) {
  const io::FilterbankInfo info =
      io::open_filterbank(scene.background, scene.background_overrides)->info();
  scene.power = {.info = info};
  mirror_filterbank(info, scene);
}

std::vector<Signal> single_signals(const Scene& scene) {
  std::vector<Signal> singles;
  for (std::size_t place = 0; place < scene.signals.size(); ++place) {
    const Signal& signal = scene.signals[place];
    if (signal.shape != Shape::lines && signal.shape != Shape::comb) {
      singles.push_back(signal);
      continue;
    }
    const std::uint64_t seed = kernels::derive_seed(scene.seed, Purpose::signal, place);
    for (std::int64_t index = 0; index < signal.count; ++index) {
      singles.push_back(tone_of(signal, seed, index));
    }
  }
  return singles;
}

}  // namespace multibeam::simulate
