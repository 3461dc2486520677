#include "src/cli/search_text.h"

#include <fmt/format.h>

#include <nlohmann/json.hpp>

#include "io/results/summary.h"
#include "io/text.h"
#include "src/cli/log.h"
#include "src/cli/spelling.h"

namespace multibeam::cli {
namespace {

double ratio(double part, double whole) { return whole > 0 ? part / whole : 0; }

double seconds_in(const device::Profile& profile) {
  double seconds = 0;
  for (const device::StageTime& stage : profile.stages) seconds += stage.seconds;
  return seconds;
}

std::string place_of(const io::Omission& omission, const io::InputRecord& input) {
  const io::Region& region = omission.region;
  const io::RecordingInfo& info = input.info;
  std::string place = io::extent_text(omission, input);
  if (region.beam != io::all_streams && info.beams.size() > 1)
    place += fmt::format(" of beam {}", region.beam);
  if (region.channel != io::all_streams && info.center_frequency_hz.size() > 1) {
    place += fmt::format(", channel {}", region.channel);
  }
  if (region.polarization != io::all_streams && info.polarizations > 1) {
    place += fmt::format(", polarisation {}", region.polarization);
  }
  return place;
}

}  // namespace

std::string forecast_text(const search::Forecast& forecast) {
  std::string text;
  for (const std::string& line : forecast.layout) text += in_flags(io::printable(line)) + "\n";
  const auto size = [](const char* name, std::int64_t bytes) {
    return bytes > 0 ? fmt::format("{}: {}\n", name, io::size_text(static_cast<double>(bytes)))
                     : "";
  };
  const std::string limit =
      forecast.limit_cn0_hz > 0
          ? fmt::format("half of all steady tones are found at a C/N0 of: {:.3g} Hz\n",
                        forecast.limit_cn0_hz)
          : "";
  return text + fmt::format(
                    "device: {}\nblocks: {}\npasses: {}\n{}{}{}{}estimated time: {:.3g} s{}\n",
                    forecast.device, forecast.blocks, forecast.passes,
                    size("memory", forecast.memory_bytes),
                    size("GPU memory", forecast.gpu_memory_bytes),
                    size("scratch file", forecast.scratch_bytes), limit, forecast.seconds,
                    forecast.seconds < 100 ? "" : " (" + io::duration_text(forecast.seconds) + ")");
}

std::string summary_text(const search::Outcome& outcome, const std::string& output) {
  return fmt::format("{} in {}, from {} searched in {}{}\n",
                     io::counted(outcome.detections, "detection"), output,
                     io::counted(outcome.blocks, "block"), io::duration_text(outcome.search_s),
                     outcome.record.overflowed ? "; a work unit stopped at max_signals" : "");
}

std::string profile_text(const search::Outcome& outcome, double wall_s) {
  std::size_t width = 12;
  for (const device::StageTime& stage : outcome.profile.stages)
    width = std::max(width, stage.name.size());
  std::string text = fmt::format("\n{:<{}} {:>10} {:>10} {:>7} {:>12}\n", "stage", width, "calls",
                                 "seconds", "share", "Msamples/s");
  const double total_s = seconds_in(outcome.profile);
  for (const device::StageTime& stage : outcome.profile.stages) {
    text += fmt::format("{:<{}} {:>10} {:>10.4f} {:>6.1f}% {:>12.1f}\n", stage.name, width,
                        stage.calls, stage.seconds, 100 * ratio(stage.seconds, total_s),
                        ratio(stage.samples, stage.seconds) / 1e6);
  }
  text +=
      fmt::format("search {:.3f} s ({:.2f} Msamples/s), wall {:.3f} s, on {}\n", outcome.search_s,
                  ratio(outcome.samples, outcome.search_s) / 1e6, wall_s, outcome.record.device);
  if (outcome.profile.uploaded_bytes > 0) {
    text += fmt::format("over the bus: {} up, {} down\n",
                        io::size_text(static_cast<double>(outcome.profile.uploaded_bytes)),
                        io::size_text(static_cast<double>(outcome.profile.downloaded_bytes)));
  }
  if (const std::optional<double> hidden = outcome.profile.transfer_hidden()) {
    text += fmt::format("{:.0f}% of the transfer was hidden behind computing\n", 100 * *hidden);
  }
  return text;
}

std::string profile_json(const search::Outcome& outcome, double wall_s) {
  using Json = nlohmann::ordered_json;
  Json stages = Json::array();
  const double total_s = seconds_in(outcome.profile);
  for (const device::StageTime& stage : outcome.profile.stages) {
    stages.push_back({{"name", stage.name},
                      {"calls", stage.calls},
                      {"time_s", stage.seconds},
                      {"share", ratio(stage.seconds, total_s)},
                      {"samples_per_s", ratio(stage.samples, stage.seconds)}});
  }
  const std::optional<double> hidden = outcome.profile.transfer_hidden();
  const Json profile{{"format_version", 1},
                     {"device", outcome.record.device},
                     {"search_s", outcome.search_s},
                     {"wall_s", wall_s},
                     {"blocks", outcome.blocks},
                     {"samples", outcome.samples},
                     {"samples_per_s", ratio(outcome.samples, outcome.search_s)},
                     {"transfer_hidden", hidden ? Json(*hidden) : Json()},
                     {"uploaded_bytes", outcome.profile.uploaded_bytes},
                     {"downloaded_bytes", outcome.profile.downloaded_bytes},
                     {"stages", stages}};
  return profile.dump(2) + "\n";
}

void warn_of_omissions(const io::RunRecord& record) {
  constexpr int most_lines = 5;
  int count = 0;
  for (const io::InputRecord& input : record.inputs) {
    for (const io::Omission& omission : input.not_searched) {
      // An input that could not be opened was reported at the start.
      if (omission.reason == search::not_selected || input.info.samples == 0) continue;
      if (++count > most_lines) continue;
      log::warning(fmt::format("{}: {} not searched: {}", input.info.path.filename().string(),
                               place_of(omission, input), omission.reason));
    }
  }
  if (count > most_lines) {
    log::warning(io::counted(count - most_lines, "more part") +
                 " not searched; the output lists them all");
  }
}

}  // namespace multibeam::cli
