#include "io/recordings/work_unit_header.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "io/input_file.h"
#include "io/recordings/limits.h"
#include "io/settings/work_unit_settings.h"
#include "io/tags.h"
#include "io/text.h"
#include "io/time.h"

namespace multibeam::io {
namespace {

// Tags repeat across sections, so each is read from its own.
class Section {
 public:
  Section(const Tag& header, std::string_view name, const std::string& origin)
      : tag_{header.find(name).value_or(Tag{})}, origin_{origin} {
    if (tag_.name.empty() || !tag_.closed) refuse(fmt::format("has no <{}> section", name));
  }

  [[nodiscard]] const Tag& tag() const { return tag_; }

  [[nodiscard]] double number(std::string_view name, double lowest, double highest,
                              std::optional<double> if_absent = {}) const {
    if (if_absent && !tag_.find(name)) return *if_absent;
    const auto value = tag_.number(name);
    if (!value) refuse(fmt::format("has no number for {}/{}", tag_.name, name));
    if (*value < lowest || *value > highest) {
      refuse(fmt::format("gives {}/{} as {}, outside {} to {}", tag_.name, name, *value, lowest,
                         highest));
    }
    return *value;
  }

  [[noreturn]] void refuse(std::string_view problem) const {
    refuse_file(
        origin_,
        fmt::format("the work unit's header {}; correct it or fetch the unit again", problem));
  }

 private:
  Tag tag_;
  const std::string& origin_;
};

TagLookup lookup_in(const Tag& section) {
  return [section](std::string_view name) -> std::optional<std::string> {
    const auto tag = section.find(name);
    if (!tag) return std::nullopt;
    return std::string{trim(tag->body.substr(0, tag->body.find('#')))};
  };
}

Settings settings_in(const Tag& analysis, const std::string& origin) {
  std::vector<TagLookup> chirp_parameters;
  for (const Tag& child : analysis.find("chirps").value_or(analysis).children()) {
    if (child.name == "chirp_parameter_t") chirp_parameters.push_back(lookup_in(child));
  }
  return work_unit_settings(lookup_in(analysis), chirp_parameters, origin);
}

std::vector<Pointing> pointings_in(const Tag& data, const WorkUnitHeader& header) {
  std::vector<Pointing> pointings;
  const auto add = [&](std::optional<double> date, std::optional<double> ra,
                       std::optional<double> dec) {
    if (date && ra && dec) pointings.push_back({*date, *ra, *dec});
  };
  for (const Tag& point : data.find("coords").value_or(Tag{}).children()) {
    add(point.number("time"), point.number("ra"), point.number("dec"));
  }
  if (pointings.empty()) {
    const double days =
        static_cast<double>(header.samples) / header.sample_rate_hz / seconds_per_day;
    add(header.julian_date, data.number("start_ra"), data.number("start_dec"));
    add(header.julian_date + days, data.number("end_ra"), data.number("end_dec"));
  }
  std::ranges::sort(pointings, {}, &Pointing::julian_date);
  return pointings;
}

}  // namespace

WorkUnitHeader parse_work_unit_header(const std::string& text, const std::string& origin) {
  const auto whole = find_tag(text, "workunit_header");
  if (!whole || !whole->closed || whole->whole.size() > limits::work_unit_header_bytes) {
    refuse_file(
        origin,
        fmt::format("has no whole <workunit_header> within the limit of {}; fetch the unit again",
                    size_text(limits::work_unit_header_bytes)));
  }
  const Section data{*whole, "data_desc", origin};
  const Section receiver{*whole, "receiver_cfg", origin};
  const Section splitter{*whole, "splitter_cfg", origin};
  const Section subband{*whole, "subband_desc", origin};
  constexpr double highest_hz = limits::highest_frequency_hz;

  WorkUnitHeader header{.text = std::string{whole->whole}};
  header.name = printable(trim(whole->find("name").value_or(Tag{}).body));
  header.samples = std::llround(data.number("nsamples", 1, limits::work_unit_samples));
  const auto bits = static_cast<int>(splitter.number("wu_bits_per_sample", 0, 64, 0));
  header.bits_per_sample = bits == 0 ? 2 : bits;
  header.sample_rate_hz =
      subband.number("sample_rate", limits::lowest_rate_hz, limits::highest_rate_hz);
  header.base_hz = subband.number("base", -highest_hz, highest_hz);
  header.center_hz = subband.number("center", 1, highest_hz);
  header.ifft_len =
      std::max<std::int64_t>(std::llround(splitter.number("ifft_len", 0, 1 << 20, 1)), 1);
  header.angle_range_deg = data.number("true_angle_range", 0, 1e6);
  header.beam_width_deg = receiver.number("beam_width", 0, 360) *
                          receiver.number("center_freq", 0, highest_hz / 1e6) * 1e6 /
                          header.center_hz;
  header.julian_date = data.number("time_recorded_jd", 0, 1e7);
  header.pointings = pointings_in(data.tag(), header);
  header.settings = settings_in(Section{*whole, "analysis_cfg", origin}.tag(), origin);
  return header;
}

Pointing pointing_at(const WorkUnitHeader& header, double time_s) {
  const double date = header.julian_date + time_s / seconds_per_day;
  const std::vector<Pointing>& known = header.pointings;
  if (known.empty()) return {.julian_date = date};
  const auto after = std::ranges::upper_bound(known, date, {}, &Pointing::julian_date);
  const Pointing& from = after == known.begin() ? *after : after[-1];
  if (after == known.begin() || after == known.end()) return {date, from.ra_hours, from.dec_deg};
  const double share = (date - from.julian_date) / (after->julian_date - from.julian_date);
  const double ra_hours =
      from.ra_hours + share * std::remainder(after->ra_hours - from.ra_hours, 24.0);
  return {date, ra_hours - 24 * std::floor(ra_hours / 24),
          from.dec_deg + share * (after->dec_deg - from.dec_deg)};
}

}  // namespace multibeam::io
