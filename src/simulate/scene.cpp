#include "src/simulate/scene.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <optional>

#include "io/error.h"
#include "io/recordings/format.h"
#include "io/recordings/limits.h"
#include "io/text.h"
#include "io/time.h"
#include "src/simulate/array.h"
#include "src/simulate/filterbank_scene.h"
#include "src/simulate/scene_signals.h"

namespace multibeam::simulate {
namespace {

using io::TomlValue;
namespace limits = io::limits;

std::optional<double> number_at(const TomlValue& table, std::string_view key, double lowest,
                                double highest) {
  const std::optional<TomlValue> value = table.find(key);
  return value ? std::optional{value->number_in(lowest, highest)} : std::nullopt;
}

// The keys that describe a noise recording are those that can correct a real one.
io::RecordingOverrides read_description(const TomlValue& root) {
  io::RecordingOverrides said{
      .sample_rate_hz =
          number_at(root, "sample_rate_hz", limits::lowest_rate_hz, limits::highest_rate_hz),
      .center_frequency_hz =
          number_at(root, "center_frequency_hz", 0, limits::highest_frequency_hz),
      .beam_width_deg = number_at(root, "beam_width_deg", 1e-9, 360),
      .slew_deg_s = number_at(root, "slew_deg_s", 0, 360)};
  if (const auto time = root.find("start_time")) {
    const std::string text = time->text();
    try {
      said.start_time = io::parse_time(text);
    } catch (const io::InputError& error) {
      time->fail(fmt::format("is not understood: {}", error.what()));
    }
  }
  if (const auto datatype = root.find("datatype")) said.datatype = datatype->text();
  if (const auto dataset = root.find("dataset")) said.dataset = dataset->text();
  return said;
}

std::vector<io::Beam> read_beams(const TomlValue& root) {
  const std::optional<TomlValue> count = root.find("beams");
  const std::optional<TomlValue> tables = root.find("beam");
  if (count && tables) count->fail("cannot stand beside [[beam]] tables; keep one or the other");
  if (!tables) return std::vector<io::Beam>(count ? count->integer_in(1, limits::beams) : 1);
  std::vector<io::Beam> beams;
  for (const TomlValue& table : tables->list()) {
    table.allow_only({"name", "ra_deg", "dec_deg"});
    const std::optional<TomlValue> name = table.find("name");
    io::Beam beam{name ? name->text() : "", number_at(table, "ra_deg", 0, 360),
                  number_at(table, "dec_deg", -90, 90)};
    if (beam.ra_deg.has_value() != beam.dec_deg.has_value()) {
      table.fail("needs both ra_deg and dec_deg, or neither");
    }
    if (name && std::ranges::count(beams, beam.name, &io::Beam::name) > 0) {
      name->fail("is that of an earlier beam; give each its own");
    }
    beams.push_back(std::move(beam));
  }
  if (beams.empty() || std::ssize(beams) > limits::beams) {
    tables->fail(fmt::format("must describe 1 to {} beams", limits::beams));
  }
  return beams;
}

std::int64_t read_length(const TomlValue& root, const io::RecordingInfo& info) {
  const std::int64_t most = limits::samples / (std::ssize(info.beams) * info.polarizations *
                                               std::ssize(info.center_frequency_hz));
  const std::optional<TomlValue> samples = root.find("samples");
  const std::optional<TomlValue> duration = root.find("duration_s");
  if (samples && duration) samples->fail("cannot stand beside duration_s; keep one or the other");
  if (samples) return samples->integer_in(1, most);
  if (!duration) return info.samples;
  const double rate_hz = info.sample_rate_hz;
  return std::llround(duration->number_in(1 / rate_hz, static_cast<double>(most) / rate_hz) *
                      rate_hz);
}

void describe_noise(const TomlValue& root, const std::filesystem::path& origin, Scene& scene) {
  for (const std::string_view key : {"datatype", "dataset"}) {
    if (const auto value = root.find(key)) value->fail("describes a background, and there is none");
  }
  const io::RecordingOverrides said = read_description(root);
  io::RecordingInfo& info = scene.info;
  info.sample_rate_hz = said.sample_rate_hz.value_or(info.sample_rate_hz);
  const double middle_hz = said.center_frequency_hz.value_or(info.center_frequency_hz.front());
  const std::optional<TomlValue> channels = root.find("channels");
  info.center_frequency_hz.resize(channels ? channels->integer_in(1, limits::channels) : 1);
  double from_middle = -static_cast<double>(info.center_frequency_hz.size() - 1) / 2;
  for (double& center_hz : info.center_frequency_hz) {
    center_hz = middle_hz + from_middle++ * info.sample_rate_hz;
  }
  info.start_time = said.start_time;
  info.beam_width_deg = said.beam_width_deg;
  info.slew_deg_s = said.slew_deg_s.value_or(0);
  info.beams = read_beams(root);
  if (const auto count = root.find("polarizations")) {
    info.polarizations = static_cast<int>(count->integer_in(1, limits::polarizations));
  }
  if (const auto name = root.find("source_name")) info.source_name = name->text();
  if (const auto array = root.find("array")) {
    if (root.find("filterbank") || root.find("cadence")) {
      array->fail("is one scan of voltages; leave out [filterbank] and [cadence]");
    }
    describe_array(*array, scene);
  }
  io::require_dimensions(origin, std::ssize(info.beams), info.polarizations,
                         std::ssize(info.center_frequency_hz));
  info.samples = read_length(root, info);
  if (root.find("filterbank")) describe_power_noise(root, scene);
}

void describe_background(const TomlValue& root, const std::filesystem::path& origin, Scene& scene) {
  for (const std::string_view key : {"samples", "duration_s", "beams", "beam", "polarizations",
                                     "channels", "source_name", "filterbank", "cadence", "array"}) {
    if (const auto value = root.find(key)) value->fail("is set by the background; leave it out");
  }
  scene.background = origin.parent_path() / root.at("background").text();
  scene.background_overrides = read_description(root);
  if (io::is_filterbank(scene.background)) return describe_power_background(scene);
  scene.info = open_background(scene)->info;
}

Cadence read_cadence(const TomlValue& table) {
  table.allow_only({"scans", "gap_s"});
  Cadence cadence;
  if (const auto scans = table.find("scans")) {
    cadence.scans = static_cast<int>(scans->integer_in(1, 1000));
  }
  cadence.gap_s = number_at(table, "gap_s", 0, 1e5).value_or(cadence.gap_s);
  return cadence;
}

// What the signals' times and frequencies must lie within.
io::RecordingInfo whole_observation(const Scene& scene) {
  io::RecordingInfo info = scene.info;
  if (!scene.cadence) return info;
  const double step_s = io::time_span_s(info) + scene.cadence->gap_s;
  info.segments.front().time_s = (scene.cadence->scans - 1) * step_s;
  return info;
}

void require_fit_for_voltages(const TomlValue& table, const Signal& signal, const Scene& scene) {
  if (signal.shape == Shape::lines && scene.cadence) {
    table.at("kind").fail("cannot be lines in a cadence of voltages; give each tone a table");
  }
  if (signal.shape == Shape::comb) {
    table.at("kind").fail(
        "cannot be comb in voltages; add [filterbank], or give each tone a table");
  }
  if (signal.width_hz > 0) {
    table.at("width_hz").fail("cannot be made in voltages; add [filterbank], or leave it out");
  }
}

void require_fit(const TomlValue& table, const Signal& signal, const Scene& scene) {
  if (const auto scans = table.find("scans"); scans && !scene.cadence) {
    scans->fail("needs a [cadence] table");
  }
  for (const std::string_view key : {"ra_deg", "dec_deg", "antennas"}) {
    if (table.find(key) && !scene.array) table.at(key).fail("needs an [array] table");
  }
  if (const auto beams = table.find("beams"); beams && scene.array) {
    beams->fail("cannot be chosen in an array; give ra_deg and dec_deg, or antennas");
  }
  if (!scene.power) return require_fit_for_voltages(table, signal, scene);
  if (signal.shape == Shape::echo || signal.shape == Shape::dc) {
    table.at("kind").fail(
        "needs voltages; a filterbank takes tone, crossing, pulses, triplet, lines and comb");
  }
  if (const auto list = table.find("polarizations")) {
    list->fail("cannot be chosen in a filterbank, which holds their sum; leave it out");
  }
}

Scene scene_from(const TomlValue& root, const std::filesystem::path& origin) {
  root.allow_only({"seed",        "sample_rate_hz", "center_frequency_hz",
                   "samples",     "duration_s",     "polarizations",
                   "channels",    "beams",          "beam",
                   "start_time",  "beam_width_deg", "slew_deg_s",
                   "source_name", "background",     "datatype",
                   "dataset",     "signal",         "filterbank",
                   "cadence",     "array"});
  if (root.entries().empty()) {
    throw io::InputError{
        fmt::format("{}: the scene is empty; for noise alone, write `seed = 1`", origin.string())};
  }
  Scene scene;
  if (const auto seed = root.find("seed")) {
    scene.seed = seed->integer_in(0, std::int64_t{1} << 53);
  }
  if (root.find("background")) {
    describe_background(root, origin, scene);
  } else {
    describe_noise(root, origin, scene);
  }
  if (const auto cadence = root.find("cadence")) scene.cadence = read_cadence(*cadence);
  if (const auto signals = root.find("signal")) {
    const io::RecordingInfo observation = whole_observation(scene);
    for (const TomlValue& table : signals->list()) {
      scene.signals.push_back(read_signal(table, observation));
      require_fit(table, scene.signals.back(), scene);
    }
  }
  return scene;
}

}  // namespace

LineProfile line_profile_named(std::string_view name) {
  const std::string word = io::lower_case(io::trim(name));
  if (word == "gaussian") return LineProfile::gaussian;
  if (word == "lorentzian") return LineProfile::lorentzian;
  if (word == "flat") return LineProfile::flat;
  throw io::InputError{fmt::format("there is no profile {}; {}", io::in_quotes(name),
                                   io::suggestion_for(word, {"gaussian", "lorentzian", "flat"}))};
}

source::SourcePointer open_background(const Scene& scene) {
  return source::open_source(io::open_recording(scene.background, scene.background_overrides), {},
                             source::Retunes::kept);
}

Scene read_scene(const std::filesystem::path& path) {
  return scene_from(TomlValue::read(path), path);
}

Scene parse_scene(std::string_view toml, const std::filesystem::path& origin) {
  return scene_from(TomlValue::parse(toml, origin.string()), origin);
}

}  // namespace multibeam::simulate
