#include "io/recordings/format.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "io/recordings/limits.h"
#include "io/recordings/work_unit.h"
#include "io/site.h"
#include "io/text.h"

namespace multibeam::io {
namespace {

constexpr std::string_view no_center_warning =
    "no centre frequency is given, so frequencies are offsets from the centre; set one with "
    "`center_frequency_hz`";

bool lacks_center(const RecordingInfo& info) {
  return std::ranges::all_of(info.center_frequency_hz, [](double hz) { return hz == 0; });
}

void override_rate(RecordingInfo& info, double rate_hz) {
  // Readers work out the times of segments by counting samples.
  if (info.sample_rate_hz > 0 && std::isfinite(info.sample_rate_hz)) {
    for (Segment& segment : info.segments) segment.time_s *= info.sample_rate_hz / rate_hz;
  }
  info.sample_rate_hz = rate_hz;
}

// Several channels keep their spacing.
void override_center(RecordingInfo& info, double center_hz) {
  const auto [lowest_hz, highest_hz] = std::ranges::minmax(info.center_frequency_hz);
  const double middle_hz = (lowest_hz + highest_hz) / 2;
  for (double& channel_hz : info.center_frequency_hz) {
    channel_hz = center_hz + (std::isfinite(middle_hz) ? channel_hz - middle_hz : 0);
  }
}

void apply_overrides(RecordingInfo& info, const RecordingOverrides& overrides) {
  if (overrides.sample_rate_hz) override_rate(info, *overrides.sample_rate_hz);
  if (overrides.center_frequency_hz) override_center(info, *overrides.center_frequency_hz);
  if (overrides.start_time) info.start_time = overrides.start_time;
  if (overrides.beam_width_deg) info.beam_width_deg = overrides.beam_width_deg;
  if (overrides.slew_deg_s) info.slew_deg_s = *overrides.slew_deg_s;
  if (overrides.site) parse_site(info.site = *overrides.site);
  info.lower_sideband |= overrides.lower_sideband;
  for (Beam& beam : info.beams) {
    if (overrides.ra_deg) beam.ra_deg = overrides.ra_deg;
    if (overrides.dec_deg) beam.dec_deg = overrides.dec_deg;
  }
  if (overrides.swap_iq && info.real_valued) {
    refuse_file(info.path,
                "has real samples, with no I and Q to exchange; to mirror them, give "
                "`lower_sideband=true` in place of `swap_iq`");
  }
  if (overrides.lower_sideband && !info.real_valued) {
    refuse_file(info.path,
                "has complex samples, which hold both sidebands; to mirror them, give "
                "`swap_iq=true` in place of `lower_sideband`");
  }
}

void check_numbers(const RecordingInfo& info) {
  const auto require = [&](bool holds, std::string_view what, double value, std::string_view flag) {
    if (holds) return;
    refuse_file(info.path, fmt::format("has an impossible {} of {:g}; give the right one with {}",
                                       what, value, flag));
  };
  const double rate_hz = info.sample_rate_hz;
  if (rate_hz == 0) {
    refuse_file(
        info.path,
        fmt::format(
            "is read as {}, and does not say its sample rate; give it with `sample_rate_hz`",
            info.format));
  }
  require(rate_hz >= limits::lowest_rate_hz && rate_hz <= limits::highest_rate_hz, "sample rate",
          rate_hz, "`sample_rate_hz`");
  for (const double center_hz : info.center_frequency_hz) {
    require(std::abs(center_hz) <= limits::highest_frequency_hz, "centre frequency", center_hz,
            "`center_frequency_hz`");
  }
  const double width_deg = info.beam_width_deg.value_or(1);
  require(width_deg > 0 && width_deg <= 360, "beam width", width_deg, "`beam_width_deg`");
  require(std::isfinite(info.slew_deg_s), "slew", info.slew_deg_s, "`slew_deg_s`");
}

void check_segments(const RecordingInfo& info) {
  if (std::ssize(info.segments) > limits::segments) {
    refuse_file(info.path, fmt::format("has more gaps and retunes than the limit of {}; split it",
                                       limits::segments));
  }
  const Segment* before = nullptr;
  for (const Segment& segment : info.segments) {
    const bool in_order = before == nullptr ? segment.sample_start == 0 && segment.time_s >= 0
                                            : segment.sample_start > before->sample_start &&
                                                  segment.time_s > before->time_s;
    if (!in_order || !(segment.time_s <= limits::longest_span_s) ||
        !(std::abs(segment.frequency_offset_hz) <= limits::highest_frequency_hz)) {
      refuse_file(info.path,
                  fmt::format("its segment at sample {} is out of order or has an impossible "
                              "time or frequency; segments must rise in both sample and time",
                              segment.sample_start));
    }
    before = &segment;
  }
}

}  // namespace

RecordingInfo settle_info(RecordingInfo info, const RecordingOverrides& overrides) {
  require_dimensions(info.path, std::ssize(info.beams), info.polarizations,
                     std::ssize(info.center_frequency_hz));
  const std::int64_t streams =
      std::ssize(info.beams) * info.polarizations * std::ssize(info.center_frequency_hz);
  if (info.samples > limits::samples / streams) {
    refuse_file(info.path, "declares more than the limit of 2^48 samples; check its header");
  }
  while (info.segments.size() > 1 && info.segments.back().sample_start >= info.samples) {
    info.segments.pop_back();
  }
  apply_overrides(info, overrides);
  info.slew_deg_s = std::abs(info.slew_deg_s);
  check_numbers(info);
  check_segments(info);
  for (std::size_t i = 0; i < info.beams.size(); ++i) {
    if (info.beams[i].name.empty()) info.beams[i].name = fmt::format("beam {}", i);
  }
  std::erase(info.warnings, no_center_warning);  // which a converted copy has stored
  if (lacks_center(info) && !overrides.center_frequency_hz && !info.real_valued) {
    info.warnings.emplace_back(no_center_warning);
  }
  align_work_unit_header(info);
  return info;
}

void require_dimensions(const std::filesystem::path& path, std::int64_t beams,
                        std::int64_t polarizations, std::int64_t channels) {
  const auto require = [&](std::int64_t count, std::int64_t most, std::string_view what) {
    if (count >= 1 && count <= most) return;
    refuse_file(path, fmt::format("has {} {}, where 1 to {} are supported; check its header and "
                                  "the order of its dimensions",
                                  count, what, most));
  };
  require(beams, limits::beams, "beams");
  require(polarizations, limits::polarizations, "polarisations");
  require(channels, limits::channels, "channels");
  require(beams * polarizations * channels, limits::streams, "streams");
}

void refuse_power(const std::filesystem::path& path, std::string_view what) {
  refuse_file(
      path,
      fmt::format("is {}, which holds power, not voltages: the phase that this needs is gone; "
                  "use the raw voltages that it was made from",
                  what));
}

void refuse_choice(const std::filesystem::path& path, std::string_view problem,
                   const std::vector<std::string>& choices) {
  constexpr std::size_t most_shown = 8;
  std::string list;
  for (std::size_t i = 0; i < std::min(choices.size(), most_shown); ++i) {
    list += (i == 0 ? ": " : ", ") + in_quotes(choices[i]);
  }
  refuse_file(path, fmt::format("{}; choose one with `dataset`{}{}", problem, list,
                                choices.size() > most_shown ? ", ..." : ""));
}

std::string ends_early_warning(std::string_view evidence) {
  return fmt::format("the recording ends early ({}); it is read as far as it goes", evidence);
}

std::int64_t segment_end(const RecordingInfo& info, std::size_t segment) {
  return segment + 1 < info.segments.size() ? info.segments[segment + 1].sample_start
                                            : info.samples;
}

double time_span_s(const RecordingInfo& info) {
  const Segment& last = info.segments.back();
  return last.time_s + static_cast<double>(info.samples - last.sample_start) / info.sample_rate_hz;
}

}  // namespace multibeam::io
