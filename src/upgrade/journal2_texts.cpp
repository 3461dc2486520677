#include "src/upgrade/journal2_texts.h"

#include <nlohmann/json.hpp>

#include "io/results/run_record.h"
#include "io/settings/settings_text.h"
#include "io/text.h"

namespace multibeam::upgrade {
namespace {

using Json = nlohmann::ordered_json;

bool was_a_key(std::string_view name) {
  constexpr std::string_view keys =
      " program_version command device preset settings shard index count overflowed notes inputs"
      " path format source_name sample_rate_hz center_frequency_hz samples real_valued"
      " polarizations beams name ra_deg dec_deg segments sample_start time_s frequency_offset_hz"
      " start_time beam_width_deg slew_deg_s work_unit_header warnings overrides datatype dataset"
      " swap_iq allow_outside_links off_source workloads searched not_searched"
      " kinds fft_lengths drift_ranges chirp_resolution coherence_s subband_hz block_s"
      " bsmooth_chunk_size bsmooth_boxcar_length strong_line_thresh merge spike_thresh"
      " carrier_thresh autocorr_fftlen autocorr_thresh gauss_pot_length gauss_power_thresh"
      " gauss_peak_power_thresh gauss_chi_sq_thresh gauss_null_chi_sq_thresh pulse_thresh"
      " pulse_display_thresh pulse_beams pulse_min pulse_max pulse_fft_max pulse_pot_length"
      " triplet_thresh triplet_min triplet_max pot_overlap_factor pot_t_offset pot_min_slew"
      " pot_max_slew max_signals ";
  return keys.find(std::string{" "}.append(name).append(" ")) != std::string_view::npos;
}

void drop_later_keys(Json& json) {
  if (!json.is_structured()) return;
  for (auto item = json.begin(); item != json.end();) {
    if (json.is_object() && !was_a_key(item.key())) {
      item = json.erase(item);
    } else {
      drop_later_keys(*item++);
    }
  }
}

}  // namespace

std::string journal2_text(const io::RecordingInfo& info, const io::RecordingOverrides& overrides) {
  io::RunRecord record{.inputs = {{info, overrides}}};
  record.inputs.front().info.path = info.path.filename();  // a folder may move with its journal
  record.inputs.front().info.warnings.clear();
  Json json = Json::parse(io::to_json_text(record));
  drop_later_keys(json);
  return json.dump(1);
}

std::string journal2_text(const io::Settings& settings) {
  const std::string lines = io::settings_text(settings);
  std::string text;
  for (const std::string_view line : io::split(lines, '\n')) {
    if (was_a_key(line.substr(0, line.find(' ')))) text.append(line).append("\n");
  }
  return text;
}

}  // namespace multibeam::upgrade
