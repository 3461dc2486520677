#include "io/recordings/hdf5_description.h"

#include <fmt/format.h>

#include <cmath>
#include <functional>

#include "io/error.h"
#include "io/input_file.h"
#include "io/recordings/limits.h"
#include "io/recordings/native_layout.h"
#include "io/text.h"

namespace multibeam::io {
namespace {

// A fact may be an attribute of the samples, of their group or of the root. MATLAB cannot save
// attributes, so it may also be a small dataset at the root.
class Facts {
 public:
  Facts(const hdf5::File& file, const hdf5::Dataset& samples)
      : file_{file},
        samples_{samples},
        group_{file.find_group(samples.name().substr(0, samples.name().rfind('/')))} {}

  [[nodiscard]] std::vector<std::string> texts(const std::string& key) const {
    if (samples_.has_attribute(key)) return samples_.texts_attribute(key);
    if (group_ && group_->has_attribute(key)) return group_->texts_attribute(key);
    if (file_.has_attribute(key)) return file_.texts_attribute(key);
    const auto variable = file_.find_dataset(key);
    if (!variable) return {};
    if (variable->text_attribute("MATLAB_class") != "char") return variable->texts();
    std::string utf16;
    for (const std::int64_t unit : variable->integers()) {
      utf16 += {static_cast<char>(unit), static_cast<char>(unit >> 8)};
    }
    return {decode_text(utf16, "UTF-16LE")};
  }

  template <class Value>
  std::vector<Value> all(const std::string& key, Value (*parse)(std::string_view)) const {
    std::vector<Value> values;
    for (const std::string& text : texts(key)) {
      try {
        if (!trim(text).empty() && text != "nan") values.push_back(parse(text));
      } catch (const InputError& error) {
        refuse(fmt::format("{}: {}", key, error.what()));
      }
    }
    return values;
  }

  template <class Value>
  std::optional<Value> one(const std::string& key, Value (*parse)(std::string_view)) const {
    const std::vector<Value> values = all(key, parse);
    if (values.size() > 1) refuse(fmt::format("{} has {} values; give it one", key, values.size()));
    return values.empty() ? std::nullopt : std::optional{values.front()};
  }

  [[noreturn]] void refuse(std::string_view problem) const {
    refuse_file(file_.handle().origin().path, problem);
  }

 private:
  const hdf5::File& file_;
  const hdf5::Dataset& samples_;
  std::optional<hdf5::Group> group_;
};

void read_centers(const Facts& facts, const RecordingOverrides& overrides, RecordingInfo& info) {
  const std::size_t channels = info.center_frequency_hz.size();
  if (overrides.center_frequency_hz && channels == 1) return;
  std::vector<double> centers_hz = facts.all("center_frequency_hz", parse_frequency_hz);
  if (centers_hz.size() == channels) {
    info.center_frequency_hz = std::move(centers_hz);
  } else if (!centers_hz.empty()) {
    facts.refuse(
        fmt::format("center_frequency_hz has {} values for {} channels; give one for each, and "
                    "shape the samples (beam, polarization, channel, time)",
                    centers_hz.size(), channels));
  }
}

void read_beams(const hdf5::File& file, RecordingInfo& info) {
  const auto group = file.find_group("beams");
  if (!group) return;
  const auto column = [&](const std::string& name, auto read) {
    const auto dataset = group->find_dataset(name);
    decltype(std::invoke(read, *dataset)) values;
    if (dataset) values = std::invoke(read, *dataset);
    if (dataset && values.size() != info.beams.size()) {
      refuse_file(info.path, fmt::format("/beams/{} has {} values for {} beams; give one for each",
                                         name, values.size(), info.beams.size()));
    }
    return values;
  };
  const std::vector<std::string> names = column("name", &hdf5::Dataset::texts);
  const std::vector<double> ra_deg = column("ra_deg", &hdf5::Dataset::numbers);
  const std::vector<double> dec_deg = column("dec_deg", &hdf5::Dataset::numbers);
  for (std::size_t i = 0; i < info.beams.size(); ++i) {
    if (!names.empty()) info.beams[i].name = names[i];
    if (!ra_deg.empty() && std::isfinite(ra_deg[i])) info.beams[i].ra_deg = ra_deg[i];
    if (!dec_deg.empty() && std::isfinite(dec_deg[i])) info.beams[i].dec_deg = dec_deg[i];
  }
}

void read_segments(const hdf5::File& file, RecordingInfo& info) {
  if (!file.has("segments")) return;
  const hdf5::TableReader table{file.dataset("segments"), segment_layout()};
  if (!table.has_column("sample_start") || !table.has_column("time_s") ||
      table.rows() > limits::segments) {
    refuse_file(
        info.path,
        fmt::format("/segments must have the columns sample_start and time_s, and at most {} rows",
                    limits::segments));
  }
  info.segments.resize(table.rows());
  table.read(0, info.segments.size(), info.segments.data());
  if (info.segments.empty() || info.segments.front().sample_start > 0) {
    info.segments.insert(info.segments.begin(), Segment{});
  }
}

void read_work_unit(const hdf5::File& file, RecordingInfo& info) {
  const auto stored = file.find_dataset("work_unit_header");
  if (!stored) return;
  const std::vector<std::string> texts = stored->texts();
  WorkUnitHeader header = parse_work_unit_header(texts.empty() ? "" : texts[0], info.path.string());
  if (header.samples == info.samples && info.beams.size() == 1 && info.polarizations == 1 &&
      info.center_frequency_hz.size() == 1 && info.segments.size() == 1) {
    info.work_unit = std::move(header);
  } else {
    info.warnings.emplace_back("its work unit header does not fit its samples, and is ignored");
  }
}

}  // namespace

void read_hdf5_description(const hdf5::File& file, const hdf5::Dataset& samples,
                           const RecordingOverrides& overrides, RecordingInfo& info) {
  // What is overridden is not read, so that an option can mend a fact that cannot be parsed.
  const Facts facts{file, samples};
  if (!overrides.sample_rate_hz)
    info.sample_rate_hz = facts.one("sample_rate_hz", parse_frequency_hz).value_or(0);
  read_centers(facts, overrides, info);
  if (!overrides.start_time) info.start_time = facts.one("start_time", parse_time);
  if (!overrides.beam_width_deg) info.beam_width_deg = facts.one("beam_width_deg", parse_angle_deg);
  if (!overrides.slew_deg_s) info.slew_deg_s = facts.one("slew_deg_s", parse_number).value_or(0);
  if (facts.one("real_valued", parse_number).value_or(0) != 0) info.real_valued = true;
  if (const auto names = facts.texts("source_name"); !names.empty()) info.source_name = names[0];
  if (const auto sites = facts.texts("site"); !sites.empty()) info.site = sites[0];
  const auto count = [&](const std::string& key) -> std::optional<int> {
    const std::optional<std::int64_t> value = facts.one(key, parse_integer);
    if (value && (*value < 0 || *value > 1 << 30)) facts.refuse(key + " is out of range");
    return value;
  };
  info.first_channel = count("first_channel");
  info.narrowed = count("narrowed").value_or(0) != 0;
  info.antennas = count("antennas").value_or(0);
  if (file.has_attribute("format_version") && file.has("warnings")) {
    info.warnings = file.dataset("warnings").texts();
  }
  read_beams(file, info);
  read_segments(file, info);
  read_work_unit(file, info);
}

}  // namespace multibeam::io
