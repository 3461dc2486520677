#include "io/recordings/description.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <nlohmann/json.hpp>

#include "io/text.h"

namespace multibeam::io {
namespace {

using Json = nlohmann::ordered_json;

constexpr std::size_t most_listed = 12;

template <class Value>
Json or_null(const std::optional<Value>& value) {
  return value ? Json(*value) : Json();
}

class Lines {
 public:
  void add(std::string_view label, std::string_view value) {
    text_ += fmt::format("{:<15}{}\n", label, printable(value));
  }

  // One line for each of the first few.
  template <class Describe>
  void add_list(std::string_view label, std::size_t count, const Describe& describe) {
    add(label, std::to_string(count));
    for (std::size_t i = 0; i < std::min(count, most_listed); ++i)
      add("", fmt::format("{}: {}", i, describe(i)));
    if (count > most_listed)
      add("", fmt::format("and {} more; `json=true` lists them all", count - most_listed));
  }

  [[nodiscard]] const std::string& text() const { return text_; }

 private:
  std::string text_;
};

std::string beam_text(const Beam& beam) {
  std::string text = beam.name;
  if (beam.ra_deg) text += fmt::format(", RA {:.5f} deg", *beam.ra_deg);
  if (beam.dec_deg) text += fmt::format(", declination {:.5f} deg", *beam.dec_deg);
  return text;
}

std::string segment_text(const RecordingInfo& info, std::size_t index) {
  const Segment& segment = info.segments[index];
  const std::int64_t end = segment_end(info, index);
  std::string text =
      fmt::format("{} samples from {:.9g} s", end - segment.sample_start, segment.time_s);
  if (segment.frequency_offset_hz != 0)
    text += ", retuned by " + frequency_text(segment.frequency_offset_hz);
  return text;
}

// The outer edges, over all channels and tunings.
std::pair<double, double> band_hz(const RecordingInfo& info) {
  const auto [lowest_hz, highest_hz] = std::ranges::minmax(info.center_frequency_hz);
  const auto [down, up] = std::ranges::minmax(info.segments, {}, &Segment::frequency_offset_hz);
  const double half_hz = info.sample_rate_hz / 2;
  return {lowest_hz + down.frequency_offset_hz - (info.real_valued ? 0 : half_hz),
          highest_hz + up.frequency_offset_hz + half_hz};
}

std::string samples_text(std::span<const Sample> samples, bool real_valued) {
  std::string text;
  for (const Sample sample : samples) {
    if (!text.empty()) text += ", ";
    if (std::isnan(sample.real())) {
      text += "missing";
    } else {
      // Adding zero turns -0 into 0.
      text += fmt::format("{}", sample.real() + 0.0F);
      if (!real_valued) text += fmt::format("{:+}j", sample.imag() + 0.0F);
    }
  }
  return text;
}

}  // namespace

std::string describe_recording(const RecordingInfo& info, std::span<const Sample> first_samples) {
  Lines lines;
  lines.add("Recording", info.path.string());
  lines.add("Format", info.format);
  if (!info.source_name.empty()) lines.add("Source", info.source_name);
  if (!info.site.empty()) lines.add("Site", info.site);
  lines.add("Sample rate",
            frequency_text(info.sample_rate_hz) + (info.real_valued ? ", real" : ", complex"));
  const std::vector<double>& centers_hz = info.center_frequency_hz;
  if (centers_hz.size() == 1) {
    lines.add("Centre", frequency_text(centers_hz[0]));
  } else {
    lines.add_list("Channels", centers_hz.size(),
                   [&](std::size_t i) { return frequency_text(centers_hz[i]); });
  }
  const auto [low_hz, high_hz] = band_hz(info);
  lines.add("Band", frequency_text(low_hz) + " to " + frequency_text(high_hz));
  lines.add("Start", info.start_time ? fmt::format("{} (MJD {:.8f})", iso_text(*info.start_time),
                                                   to_mjd(*info.start_time))
                                     : "unknown");
  lines.add("Length",
            fmt::format("{} samples over {}", info.samples, duration_text(time_span_s(info))));
  if (info.segments.size() > 1) {
    lines.add_list("Segments", info.segments.size(),
                   [&](std::size_t i) { return segment_text(info, i); });
  }
  lines.add_list("Beams", info.beams.size(),
                 [&](std::size_t i) { return beam_text(info.beams[i]); });
  lines.add("Polarisations", std::to_string(info.polarizations));
  lines.add("Beam width",
            info.beam_width_deg ? fmt::format("{:.6g} deg", *info.beam_width_deg) : "unknown");
  lines.add("Slew", info.slew_deg_s == 0 ? "none (tracking)"
                                         : fmt::format("{:.6g} deg/s", info.slew_deg_s));
  if (info.work_unit) {
    lines.add("Work unit",
              fmt::format("{} bits a sample, angle range {:.6g} deg, with its own settings",
                          info.work_unit->bits_per_sample, info.work_unit->angle_range_deg));
  }
  if (!first_samples.empty())
    lines.add("First samples", samples_text(first_samples, info.real_valued));
  return lines.text();
}

std::string recording_json(const RecordingInfo& info, std::span<const Sample> first_samples) {
  Json json;
  json["type"] = "recording";
  json["path"] = info.path.string();
  json["format"] = info.format;
  json["source_name"] = info.source_name;
  json["site"] = info.site;
  json["sample_rate_hz"] = info.sample_rate_hz;
  json["center_frequency_hz"] = info.center_frequency_hz;
  json["band_hz"] = band_hz(info);
  json["start_time"] = info.start_time ? Json(iso_text(*info.start_time)) : Json();
  json["start_mjd"] = info.start_time ? Json(to_mjd(*info.start_time)) : Json();
  json["samples"] = info.samples;
  json["duration_s"] = time_span_s(info);
  json["real_valued"] = info.real_valued;
  json["polarizations"] = info.polarizations;
  json["channels"] = info.center_frequency_hz.size();
  for (const Beam& beam : info.beams) {
    json["beams"].push_back({{"name", beam.name},
                             {"ra_deg", or_null(beam.ra_deg)},
                             {"dec_deg", or_null(beam.dec_deg)}});
  }
  json["beam_width_deg"] = or_null(info.beam_width_deg);
  json["slew_deg_s"] = info.slew_deg_s;
  for (const Segment& segment : info.segments) {
    json["segments"].push_back({{"sample_start", segment.sample_start},
                                {"time_s", segment.time_s},
                                {"frequency_offset_hz", segment.frequency_offset_hz}});
  }
  json["work_unit"] = nullptr;
  if (const auto& unit = info.work_unit) {
    json["work_unit"] = {{"name", unit->name},
                         {"bits_per_sample", unit->bits_per_sample},
                         {"angle_range_deg", unit->angle_range_deg},
                         {"center_hz", unit->center_hz}};
  }
  json["first_samples"] = Json::array();
  for (const Sample sample : first_samples)
    json["first_samples"].push_back({sample.real(), sample.imag()});
  json["warnings"] = info.warnings;
  return json.dump(2, ' ', false, Json::error_handler_t::replace) + "\n";
}

}  // namespace multibeam::io
