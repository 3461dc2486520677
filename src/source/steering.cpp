#include "src/source/steering.h"

#include <erfa.h>
#include <erfam.h>
#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <numbers>

#include "io/error.h"
#include "io/input_file.h"
#include "io/text.h"
#include "kernels/median.h"
#include "src/source/geometric_delays.h"

namespace multibeam::source {
namespace {

using kernels::Complex;

// Whether the calibration is to be conjugated, as seticore does and BLADE does not.
std::optional<bool> conjugates_at(std::string_view name) {
  const std::string lower = io::lower_case(name);
  const auto holds = [&](const char* word) { return lower.find(word) != std::string::npos; };
  if (holds("seticore") || holds("meerkat") || holds("bluse")) return true;
  if (holds("blade") || holds("cosmic") || holds("vla") || holds("allen") || lower == "ata") {
    return false;
  }
  return std::nullopt;
}

double separation_deg(const io::Beam& one, const io::Beam& other) {
  const auto radians = [](std::optional<double> degrees) {
    return degrees.value_or(0) * ERFA_DD2R;
  };
  return ERFA_DR2D * eraSeps(radians(one.ra_deg), radians(one.dec_deg), radians(other.ra_deg),
                             radians(other.dec_deg));
}

}  // namespace

Steering::Steering(io::BeamRecipe recipe, const io::RecordingInfo& antennas,
                   const io::RecordingOverrides& overrides)
    : recipe_{std::move(recipe)}, path_{overrides.beam_recipe.value_or("")} {
  if (antennas.antennas > 0) refuse(antennas, "its beams are formed already");
  if (antennas.real_valued) refuse(antennas, "beams are formed from complex samples alone");
  const auto require_same = [&](std::int64_t needed, std::int64_t held, std::string_view noun) {
    if (needed == held) return;
    refuse(antennas,
           fmt::format("it is for {}, and the recording has {}", io::counted(needed, noun), held));
  };
  require_same(recipe_.antennas, std::ssize(antennas.beams), "antenna");
  require_same(recipe_.polarizations, antennas.polarizations, "polarisation");
  choose_channels(antennas);
  settle_delays(antennas);
  choose_gains(antennas, overrides.beam_convention);
  const std::vector<double>& delays_ns = recipe_.delays_ns;
  const std::size_t each = beams().size() * recipe_.antennas;
  for (std::size_t at = each; at < times_s_.size() * each; ++at) {
    const double step_s = times_s_[at / each] - times_s_[at / each - 1];
    fastest_delay_rate_ = std::max(fastest_delay_rate_,
                                   1e-9 * std::abs(delays_ns[at] - delays_ns[at - each]) / step_s);
  }
}

void Steering::refuse(const io::RecordingInfo& info, const std::string& difference) const {
  io::refuse_file(info.path,
                  fmt::format("the recipe {} does not fit: {}", path_.string(), difference));
}

void Steering::choose_channels(const io::RecordingInfo& info) {
  const std::vector<double>& centers_hz = info.center_frequency_hz;
  const std::vector<double>& listed_ghz = recipe_.channels_ghz;
  const std::int64_t count = std::ssize(centers_hz);
  // Some writers get the unit of their list wrong.
  const bool listed =
      !listed_ghz.empty() && std::abs(std::log10(listed_ghz[0] * 1e9 / centers_hz[0])) < 2;
  const auto miss_hz = [&](double ghz) { return std::abs(ghz * 1e9 - centers_hz[0]); };
  std::int64_t first = info.first_channel.value_or(0);
  if (!info.first_channel && count < recipe_.channels) {
    if (!listed) {
      refuse(info,
             fmt::format("it has {} channels, and the recording does not say which {} it holds",
                         recipe_.channels, count));
    }
    first = std::ranges::min_element(listed_ghz, {}, miss_hz) - listed_ghz.begin();
  }
  if (first + count > recipe_.channels) {
    refuse(info, fmt::format("it has {}, and the recording holds channels {} to {}",
                             io::counted(recipe_.channels, "channel"), first, first + count - 1));
  }
  // A list may give a channel's edge, and a cut-out may lie anywhere in its channel.
  if (listed && recipe_.channels > 1 &&
      miss_hz(listed_ghz[first]) > 1.01e9 * std::abs(listed_ghz[1] - listed_ghz[0])) {
    refuse(info, fmt::format("its channel {} is at {}, and the recording's at {}", first,
                             io::frequency_text(listed_ghz[first] * 1e9),
                             io::frequency_text(centers_hz[0])));
  }
  const std::int64_t each = std::int64_t{recipe_.polarizations} * recipe_.antennas;
  const auto kept = recipe_.calibration.begin() + first * each;
  recipe_.calibration = std::vector(kept, kept + count * each);
}

void Steering::settle_delays(const io::RecordingInfo& info) {
  const io::Beam center = recipe_.phase_center.value_or(info.beams.front());
  const bool can_work_out = !recipe_.positions_m.empty() && center.ra_deg && info.start_time;
  const auto is_off_center = [&](const io::Beam& beam) {
    constexpr double rounding_deg = 1e-5;
    return separation_deg(beam, center) > rounding_deg;
  };
  std::string fault =
      recipe_.delays_ns.empty() ? "it has no delays that can be read" : place_times(info);
  if (fault.empty()) fault = clear_dead_delays();
  if (fault.empty() && can_work_out && std::ranges::any_of(beams(), is_off_center) &&
      std::ranges::count(recipe_.delays_ns, 0.0) == std::ssize(recipe_.delays_ns)) {
    fault = "its delays are all zero";
  }
  if (fault.empty()) return;
  if (recipe_.positions_m.empty()) refuse(info, fault);
  if (!can_work_out) {
    refuse(info, fault + ", and to work them out takes the `start_time` and the pointing");
  }
  work_out_delays(recipe_, center, info.start_time.value(), io::time_span_s(info));
  if (!place_times(info).empty() || !clear_dead_delays().empty())
    refuse(info, fault + ", and a working antenna has no position");
  warnings_.push_back(fmt::format("the delays come from the antennas' positions in {}, since {}",
                                  path_.filename().string(), fault.substr(0, fault.find(';'))));
}

std::string Steering::clear_dead_delays() {
  const std::vector<Complex>& gains = recipe_.calibration;
  for (std::size_t index = 0; index < recipe_.delays_ns.size(); ++index) {
    if (std::abs(recipe_.delays_ns[index]) < 1e9) continue;
    recipe_.delays_ns[index] = 0;
    for (std::size_t at = index % antennas(); at < gains.size(); at += antennas()) {
      if (std::abs(gains[at]) > 0) return "a working antenna's delay is not a number";
    }
  }
  return {};
}

std::string Steering::place_times(const io::RecordingInfo& info) {
  const std::vector<double>& unix_s = recipe_.unix_times_s;
  times_s_ = {0};
  if (unix_s.size() == 1) return {};
  if (std::ranges::adjacent_find(unix_s) != unix_s.end()) return keep_still_delays(info);
  if (!info.start_time) refuse(info, "its delays move, so the recording needs a `start_time`");
  const double start_s = io::seconds_between(io::UtcTime{}, *info.start_time);
  times_s_.clear();
  for (const double time_s : unix_s) times_s_.push_back(time_s - start_s);
  // Delays change so evenly that they can be carried on for a moment.
  const double slack_s = 2 * std::max(times_s_[1] - times_s_[0], 1.0);
  const double span_s = io::time_span_s(info);
  if (times_s_.front() <= slack_s && times_s_.back() + slack_s >= span_s) return {};
  const std::string fault = fmt::format(
      "its delays run from {:.6g} s to {:.6g} s after the recording's start, and the recording "
      "lasts {:.6g} s",
      times_s_.front(), times_s_.back(), span_s);
  // Another observation's calibration would be no better than its delays.
  if (times_s_.front() > span_s + slack_s || times_s_.back() < -slack_s) refuse(info, fault);
  return fault;
}

// Unix times in 32-bit floats are 128 s apart, so they cannot date the delays. The middle ones
// serve if no others differ from them by enough to matter.
std::string Steering::keep_still_delays(const io::RecordingInfo& info) {
  constexpr double most_turns = 0.02;  // which costs under 2% of a beam's power
  const double sky_hz = std::ranges::max(info.center_frequency_hz) + info.sample_rate_hz / 2;
  std::vector<double>& delays_ns = recipe_.delays_ns;
  const std::vector<double>& unix_s = recipe_.unix_times_s;
  const std::size_t each = beams().size() * antennas();
  const auto middle = std::span{delays_ns}.subspan(unix_s.size() / 2 * each, each);
  constexpr double float_step_s = 128;
  if (info.start_time) {
    const double start_s = io::seconds_between(io::UtcTime{}, *info.start_time);
    if (unix_s.front() - float_step_s > start_s ||
        unix_s.back() + float_step_s < start_s + io::time_span_s(info)) {
      refuse(info, "its delays are for another time than the recording's");
    }
  }
  for (std::size_t index = 0; index < delays_ns.size(); ++index) {
    if (std::abs(delays_ns[index] - middle[index % each]) * 1e-9 * sky_hz > most_turns) {
      return "its delays move, but the times in /delayinfo/time_array repeat; store those as "
             "64-bit floats";
    }
  }
  delays_ns = std::vector(middle.begin(), middle.end());
  return {};
}

void Steering::choose_gains(const io::RecordingInfo& info,
                            const std::optional<std::string>& convention) {
  std::vector<Complex>& gains = recipe_.calibration;
  std::optional<bool> conjugate;
  if (convention) {
    const std::string name = io::lower_case(*convention);
    if (name != "seticore" && name != "blade") {
      throw io::InputError{"`beam_convention` is seticore or blade, not " + io::in_quotes(name)};
    }
    conjugate = conjugates_at(name);
  }
  for (const std::string& name : {recipe_.instrument, recipe_.telescope, info.site}) {
    if (!conjugate) conjugate = conjugates_at(name);
  }
  for (Complex& gain : gains) {
    if (!std::isfinite(std::norm(gain))) gain = 0;
    if (conjugate.value_or(true)) gain = std::conj(gain);
  }
  if (std::ranges::count(gains, Complex{}) == std::ssize(gains)) {
    refuse(info, "its calibration is zero for every antenna in these channels");
  }
  if (!conjugate && std::ranges::any_of(gains, [](Complex gain) { return gain.imag() != 0; })) {
    io::refuse_file(path_,
                    "names no known telescope, so it is not known whether its calibration is to be "
                    "conjugated; give `beam_convention=seticore` or `beam_convention=blade`");
  }
}

std::span<const Complex> Steering::gains(int channel, int polarization) const {
  const std::size_t row = static_cast<std::size_t>(channel) * recipe_.polarizations + polarization;
  return std::span{recipe_.calibration}.subspan(row * antennas(), antennas());
}

Steering::Moment Steering::moment_at(double time_s) const {
  const double* delays_ns = recipe_.delays_ns.data();
  if (times_s_.size() == 1) return {delays_ns, delays_ns, 0};
  const auto after = std::upper_bound(times_s_.begin() + 1, times_s_.end() - 1, time_s);
  const std::int64_t each = std::ssize(beams()) * antennas();
  delays_ns += (after - times_s_.begin()) * each;
  return {delays_ns - each, delays_ns, (time_s - after[-1]) / (after[0] - after[-1])};
}

void Steering::add_steers(const Moment& moment, int beam, double sky_hz,
                          std::vector<kernels::Steer>& steers) const {
  for (int antenna = 0; antenna < antennas(); ++antenna) {
    const double seconds = delay_s(moment, beam, antenna);
    const double turns = sky_hz * seconds;
    const auto whole = static_cast<double>(static_cast<std::int64_t>(turns));
    steers.push_back({static_cast<float>(turns - whole), static_cast<float>(seconds)});
  }
}

Complex Steering::weight(io::StreamIndex beam, int antenna, const Moment& moment,
                         double sky_hz) const {
  const double turns = sky_hz * delay_s(moment, beam.beam, antenna);
  return gains(beam.channel, beam.polarization)[antenna] *
         std::polar(1.0F, static_cast<float>(-2 * std::numbers::pi * (turns - std::floor(turns))));
}

// A beam keeps half of a source's power where the antennas' phases scatter by √ln 2.
std::optional<double> Steering::beam_width_deg(double sky_hz) const {
  const Moment moment = moment_at(0);
  std::vector<double> widths_deg;
  for (int beam = 1; beam < std::ssize(beams()); ++beam) {
    double mean_s = 0, square_s2 = 0;
    for (int antenna = 0; antenna < antennas(); ++antenna) {
      const double apart_s = delay_s(moment, beam, antenna) - delay_s(moment, beam - 1, antenna);
      mean_s += apart_s / antennas();
      square_s2 += apart_s * apart_s / antennas();
    }
    const double apart_deg = separation_deg(beams()[beam - 1], beams()[beam]);
    const double scatter = 2 * std::numbers::pi * sky_hz * std::sqrt(square_s2 - mean_s * mean_s);
    const double width_deg = 2 * apart_deg * std::sqrt(std::numbers::ln2) / scatter;
    if (width_deg > 0 && width_deg < 360) widths_deg.push_back(width_deg);
  }
  return widths_deg.empty() ? std::nullopt : std::optional{kernels::median_of(widths_deg)};
}

}  // namespace multibeam::source
