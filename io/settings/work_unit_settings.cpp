#include "io/settings/work_unit_settings.h"

#include <fmt/format.h>

#include "io/error.h"
#include "io/settings/keys.h"
#include "io/settings/presets.h"
#include "io/settings/settings_text.h"
#include "io/settings/toml_value.h"

namespace multibeam::io {
namespace {

TomlValue required_tag(const TagLookup& section, std::string_view tag) {
  const std::optional<std::string> text = section(tag);
  if (!text) throw InputError{fmt::format("<{}> is missing", tag)};
  return TomlValue::parse_argument(tag, *text);
}

// Each set bit is an FFT length.
std::vector<std::int64_t> lengths_in(const TomlValue& flags) {
  const auto longest = static_cast<std::int64_t>(longest_setting_length);
  const std::int64_t bits = flags.integer_in(0, 2 * longest - 1);
  std::vector<std::int64_t> lengths;
  for (std::int64_t length = 8; length <= longest; length *= 2) {
    if ((bits & length) != 0) lengths.push_back(length);
  }
  return lengths;
}

Settings read_header(const TagLookup& analysis_cfg,
                     const std::vector<TagLookup>& chirp_parameters) {
  // For the keys that a header does not have.
  Settings settings = GivenSettings{}.add_text(no_follow_up, "").over(preset("deep"));
  settings.kinds.erase(Kind::carrier);
  settings.strong_line_thresh = 0;
  settings.merge = false;
  settings.autocorr_fftlen = 0;
  for (const SettingKey& key : setting_keys) {
    if (key.in_header == InHeader::never) continue;
    if (key.in_header == InHeader::sometimes && !analysis_cfg(key.name)) continue;
    if (key.name == "autocorr_thresh" && settings.autocorr_fftlen == 0) continue;
    apply_setting(settings,
                  fmt::format("{}={}", key.name, required_tag(analysis_cfg, key.name).text()));
  }
  if (settings.autocorr_fftlen == 0) settings.kinds.erase(Kind::autocorr);

  settings.fft_lengths = lengths_in(required_tag(analysis_cfg, "analysis_fft_lengths"));
  if (settings.fft_lengths.empty()) throw InputError{"<analysis_fft_lengths> names no length"};
  settings.drift_ranges.clear();
  for (const TagLookup& chirp : chirp_parameters) {
    DriftRange range{required_tag(chirp, "chirp_limit").number_in(0, widest_drift_hz_s),
                     lengths_in(required_tag(chirp, "fft_len_flags"))};
    if (!range.fft_lengths.empty()) settings.drift_ranges.push_back(std::move(range));
  }
  if (settings.drift_ranges.empty()) throw InputError{"no <chirp_parameter_t> names a length"};
  return settings;
}

}  // namespace

Settings work_unit_settings(const TagLookup& analysis_cfg,
                            const std::vector<TagLookup>& chirp_parameters,
                            const std::string& origin) {
  try {
    return read_header(analysis_cfg, chirp_parameters);
  } catch (const InputError& error) {
    throw InputError{fmt::format("{}: in the header's <analysis_cfg>, {}; mend the header", origin,
                                 error.what())};
  }
}

}  // namespace multibeam::io
