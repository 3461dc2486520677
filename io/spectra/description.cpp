#include "io/spectra/description.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <cmath>
#include <nlohmann/json.hpp>

#include "io/text.h"

namespace multibeam::io {

std::string describe_filterbank(const FilterbankInfo& info, std::span<const float> first_power) {
  std::string text;
  const auto add = [&](std::string_view label, std::string_view value) {
    if (!value.empty()) text += fmt::format("{:<15}{}\n", label, printable(value));
  };
  const double width_hz = std::abs(info.channel_step_hz);
  add("Filterbank", info.path.string());
  add("Format",
      fmt::format("{}, {} bit{} a pixel", info.format, info.bits, info.bits > 1 ? "s" : ""));
  add("Source", info.source_name);
  add("Site", info.site);
  add("Rest frame", info.rest_frame);
  if (info.ra_deg && info.dec_deg) {
    add("Pointing",
        fmt::format("RA {:.5f} deg, declination {:.5f} deg", *info.ra_deg, *info.dec_deg));
  }
  add("Channels",
      fmt::format("{} of {}, from {} {} to {}", info.channels, frequency_text(width_hz),
                  frequency_text(info.first_channel_hz), info.channel_step_hz < 0 ? "down" : "up",
                  frequency_text(info.frequency_hz(info.channels - 1.0))));
  if (info.channels_per_coarse > 0) {
    add("Coarse", fmt::format("{} of {} channels", info.channels / info.channels_per_coarse,
                              info.channels_per_coarse));
  }
  add("Start", info.start_time ? fmt::format("{} (MJD {:.8f})", iso_text(*info.start_time),
                                             to_mjd(*info.start_time))
                               : "unknown");
  add("Rows", fmt::format("{} of {}, over {}", info.rows, duration_text(info.row_s),
                          duration_text(info.duration_s())));
  if (info.ifs > 1) {
    add("IFs", fmt::format("{}; the power is {}", info.ifs,
                           info.summed_ifs == 1 ? "the first" : "the sum of the first two"));
  }
  add("First power", fmt::format("{}", fmt::join(first_power, ", ")));
  return text;
}

std::string filterbank_json(const FilterbankInfo& info, std::span<const float> first_power) {
  using Json = nlohmann::ordered_json;
  const auto or_null = [](const auto& value) { return value ? Json(*value) : Json(); };
  Json json;
  json["type"] = "filterbank";
  json["path"] = info.path.string();
  json["format"] = info.format;
  json["source_name"] = info.source_name;
  json["site"] = info.site;
  json["rest_frame"] = info.rest_frame.empty() ? "topocentric" : info.rest_frame;
  json["channels"] = info.channels;
  json["first_channel_hz"] = info.first_channel_hz;
  json["channel_step_hz"] = info.channel_step_hz;
  json["channels_per_coarse"] =
      info.channels_per_coarse > 0 ? Json(info.channels_per_coarse) : Json();
  json["rows"] = info.rows;
  json["row_s"] = info.row_s;
  json["duration_s"] = info.duration_s();
  json["start_time"] = info.start_time ? Json(iso_text(*info.start_time)) : Json();
  json["start_mjd"] = info.start_time ? Json(to_mjd(*info.start_time)) : Json();
  json["ra_deg"] = or_null(info.ra_deg);
  json["dec_deg"] = or_null(info.dec_deg);
  json["telescope_id"] = or_null(info.telescope_id);
  json["bits"] = info.bits;
  json["ifs"] = info.ifs;
  json["summed_ifs"] = info.summed_ifs;
  json["first_power"] = std::vector(first_power.begin(), first_power.end());
  json["warnings"] = info.warnings;
  return json.dump(2, ' ', false, Json::error_handler_t::replace) + "\n";
}

}  // namespace multibeam::io
