#include "src/simulate/scene_signals.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <optional>

#include "io/error.h"
#include "io/text.h"
#include "src/simulate/simulate.h"

namespace multibeam::simulate {
namespace {

using io::TomlValue;
using Keys = std::vector<std::string_view>;

constexpr double most = 1e15;  // of any quantity: far above real use, far below an overflow
constexpr std::int64_t most_lines = 1'000'000;
constexpr double half_power_widths_per_sigma = 2;

// The last four are what the search calls them.
constexpr std::array<std::pair<std::string_view, Shape>, 12> shape_names{
    {{"tone", Shape::tone},
     {"crossing", Shape::crossing},
     {"pulses", Shape::pulses},
     {"triplet", Shape::triplet},
     {"echo", Shape::echo},
     {"dc", Shape::dc},
     {"lines", Shape::lines},
     {"comb", Shape::comb},
     {"carrier", Shape::tone},
     {"gaussian", Shape::crossing},
     {"pulse", Shape::pulses},
     {"autocorr", Shape::echo}}};

Shape read_shape(const TomlValue& value) {
  const std::string name = io::lower_case(io::trim(value.text()));
  for (const auto& [known, shape] : shape_names) {
    if (name == known) return shape;
  }
  value.fail(fmt::format("cannot be {}; {}", io::in_quotes(name),
                         io::suggestion_for(name, {"tone", "crossing", "pulses", "triplet", "echo",
                                                   "dc", "lines", "comb"})));
}

Keys keys_of(Shape shape) {
  Keys keys{"kind", "name", "beams", "polarizations", "scans", "start_s", "end_s", "antennas"};
  const auto add = [&](const Keys& more) { keys.insert(keys.end(), more.begin(), more.end()); };
  if (shape == Shape::dc) {
    add({"amplitude"});
  } else if (shape == Shape::echo) {
    add({"cn0_hz", "delay_s"});
  } else if (shape == Shape::lines) {
    add({"cn0_hz", "count", "drift_hz_s", "width_hz", "profile"});
  } else if (shape == Shape::comb) {
    add({"cn0_hz", "frequency_hz", "offset_hz", "drift_hz_s", "count", "spacing_hz"});
    add({"width_hz", "profile"});
  } else {
    add({"cn0_hz", "frequency_hz", "offset_hz", "drift_hz_s", "wander_hz", "wander_s"});
    add({"ra_deg", "dec_deg", "width_hz", "profile"});
    if (shape != Shape::tone) add({"time_s", "width_s"});
    if (shape == Shape::pulses || shape == Shape::triplet) add({"period_s"});
  }
  return keys;
}

double number_or(const TomlValue& table, std::string_view key, double lowest, double highest,
                 double otherwise) {
  const std::optional<TomlValue> value = table.find(key);
  return value ? value->number_in(lowest, highest) : otherwise;
}

std::vector<int> read_beam_list(const TomlValue& list, const std::vector<io::Beam>& beams) {
  std::vector<int> chosen;
  for (const TomlValue& item : list.list()) {
    const std::string text = item.text();
    const auto named = std::ranges::find(beams, text, &io::Beam::name);
    if (io::to_integer(text)) {
      chosen.push_back(static_cast<int>(item.integer_in(0, std::ssize(beams) - 1)));
    } else if (named != beams.end() && !text.empty()) {
      chosen.push_back(static_cast<int>(named - beams.begin()));
    } else if (io::lower_case(text) == "all") {
      return {};
    } else {
      list.fail(fmt::format("names no beam in {}; give a beam's name, or its number from 0",
                            io::in_quotes(text)));
    }
  }
  if (chosen.empty()) list.fail("is empty; leave it out for all beams");
  return chosen;
}

std::vector<int> read_polarizations(const TomlValue& list, int count) {
  std::vector<int> chosen;
  for (const TomlValue& item : list.list()) {
    chosen.push_back(static_cast<int>(item.integer_in(0, count - 1)));
  }
  if (chosen.empty()) list.fail("is empty; leave it out for all polarisations");
  return chosen;
}

// Its two ends, from the first channel's centre.
std::pair<double, double> band_hz(const io::RecordingInfo& info) {
  const double first_center_hz = info.center_frequency_hz.front();
  const auto [lowest_center_hz, highest_center_hz] = std::ranges::minmax(info.center_frequency_hz);
  const auto [lowest_tuning, highest_tuning] =
      std::ranges::minmax(info.segments, {}, &io::Segment::frequency_offset_hz);
  return {lowest_center_hz + lowest_tuning.frequency_offset_hz - first_center_hz -
              (info.real_valued ? 0 : info.sample_rate_hz / 2),
          highest_center_hz + highest_tuning.frequency_offset_hz - first_center_hz +
              info.sample_rate_hz / 2};
}

Scans read_scans(const TomlValue& value) {
  const std::string word = io::lower_case(io::trim(value.text()));
  if (word == "on") return Scans::on;
  if (word == "off") return Scans::off;
  if (word != "all") value.fail(R"(must be "on", "off" or "all")");
  return Scans::all;
}

// A track that never enters the band is a slip: megahertz for hertz, or an offset for a frequency.
void read_track(const TomlValue& table, const io::RecordingInfo& info, Signal& signal) {
  const std::optional<TomlValue> sky = table.find("frequency_hz");
  const std::optional<TomlValue> offset = table.find("offset_hz");
  if (sky.has_value() == offset.has_value()) {
    table.fail("needs either frequency_hz (on the sky) or offset_hz (from the centre)");
  }
  const TomlValue given = table.at(sky ? "frequency_hz" : "offset_hz");
  const double first_center_hz = info.center_frequency_hz.front();
  signal.offset_hz = given.number_in(-most, most) - (sky ? first_center_hz : 0);
  signal.drift_hz_s = number_or(table, "drift_hz_s", -most, most, 0);
  signal.wander_hz = number_or(table, "wander_hz", 0, info.sample_rate_hz, 0);
  signal.wander_s = number_or(table, "wander_s", 1e-9, most, signal.wander_s);

  const auto [low_hz, high_hz] = band_hz(info);
  const double early_hz = signal.offset_hz + signal.drift_hz_s * signal.start_s;
  const double late_hz =
      signal.offset_hz + signal.drift_hz_s * std::min(signal.end_s, io::time_span_s(info));
  if (std::max(early_hz, late_hz) < low_hz || std::min(early_hz, late_hz) >= high_hz) {
    const double origin_hz = sky ? first_center_hz : 0;
    given.fail(fmt::format("lies outside the band; use {:.12g} to {:.12g} Hz", origin_hz + low_hz,
                           origin_hz + high_hz));
  }
}

void read_width(const TomlValue& table, const io::RecordingInfo& info, Signal& signal) {
  signal.width_hz = number_or(table, "width_hz", 0, info.sample_rate_hz, 0);
  const std::optional<TomlValue> profile = table.find("profile");
  if (!profile) return;
  if (!table.find("width_hz")) profile->fail("needs width_hz, the line's width at half power");
  const std::string name = profile->text();
  try {
    signal.profile = line_profile_named(name);
  } catch (const io::InputError& error) {
    profile->fail(fmt::format("is not understood: {}", error.what()));
  }
}

void read_timing(const TomlValue& table, const io::RecordingInfo& info, Signal& signal) {
  const double sample_s = 1 / info.sample_rate_hz;
  const double end_s = io::time_span_s(info);
  if (signal.shape == Shape::crossing) {
    signal.time_s = number_or(table, "time_s", 0, end_s, end_s / 2);
    const bool crosses = info.beam_width_deg && info.slew_deg_s > 0;
    if (!crosses && !table.find("width_s")) {
      table.fail("needs width_s, or a scene with beam_width_deg and slew_deg_s");
    }
    // The width that the Gaussian detector fits, which is 0.85 of the time in the beam.
    const double fitted_s =
        crosses ? half_power_widths_per_sigma * *info.beam_width_deg / 2.35482 / info.slew_deg_s
                : 0;
    signal.width_s = number_or(table, "width_s", sample_s, most, fitted_s);
    return;
  }
  signal.period_s = table.at("period_s").number_in(sample_s, most);
  signal.width_s = table.at("width_s").number_in(sample_s, signal.period_s);
  const double first_s = signal.start_s + signal.width_s / 2;
  signal.time_s =
      number_or(table, "time_s", 0, end_s, signal.shape == Shape::triplet ? end_s / 2 : first_s);
}

}  // namespace

Signal read_signal(const TomlValue& table, const io::RecordingInfo& info) {
  Signal signal{.shape = read_shape(table.at("kind"))};
  table.allow_only(keys_of(signal.shape));
  if (const auto scans = table.find("scans")) signal.scans = read_scans(*scans);
  if (const auto beams = table.find("beams")) signal.beams = read_beam_list(*beams, info.beams);
  if (const auto list = table.find("antennas")) signal.beams = read_beam_list(*list, info.beams);
  if (table.find("ra_deg") || table.find("dec_deg")) {
    signal.direction = {table.at("ra_deg").number_in(0, 360),
                        table.at("dec_deg").number_in(-90, 90)};
  }
  if (const auto polarizations = table.find("polarizations")) {
    signal.polarizations = read_polarizations(*polarizations, info.polarizations);
  }
  const double sample_s = 1 / info.sample_rate_hz;
  signal.start_s = number_or(table, "start_s", 0, io::time_span_s(info), 0);
  signal.end_s = number_or(table, "end_s", signal.start_s + sample_s, most, signal.end_s);
  if (signal.shape == Shape::dc) {
    signal.amplitude = table.at("amplitude").number_in(-1e9, 1e9);
    return signal;
  }
  signal.cn0_hz = table.at("cn0_hz").number_in(0, most);
  if (signal.shape == Shape::echo) {
    signal.delay_s = table.at("delay_s").number_in(sample_s, io::time_span_s(info));
    return signal;
  }
  read_width(table, info, signal);
  if (signal.shape == Shape::lines) {
    const auto [low_hz, high_hz] = band_hz(info);
    signal.offset_hz = low_hz;
    signal.span_hz = high_hz - low_hz;
    signal.count = table.at("count").integer_in(1, most_lines);
    signal.drift_hz_s = number_or(table, "drift_hz_s", 0, most, 0);
    return signal;
  }
  read_track(table, info, signal);
  if (signal.shape == Shape::comb) {
    signal.count = table.at("count").integer_in(1, most_lines);
    signal.spacing_hz = table.at("spacing_hz").number_in(1e-6, info.sample_rate_hz);
  } else if (signal.shape != Shape::tone) {
    read_timing(table, info, signal);
  }
  return signal;
}

}  // namespace multibeam::simulate
