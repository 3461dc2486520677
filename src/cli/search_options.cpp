#include "src/cli/search_options.h"

#include <fmt/format.h>

#include "io/error.h"
#include "io/settings/presets.h"
#include "io/settings/settings_text.h"
#include "io/text.h"
#include "src/run/range_text.h"

namespace multibeam::cli {
namespace {

io::Shard parse_shard(const std::string& text) {
  const std::vector<std::string_view> parts = io::split(text, '/');
  const std::int64_t index = parts.size() == 2 ? io::to_integer(parts[0]).value_or(-1) : -1;
  const int count = index >= 0 ? parse_count(std::string{parts[1]}) : 0;
  if (index < 0 || index >= count) {
    throw io::InputError{io::in_quotes(text) +
                         " is not a shard; write I/N, with I from 0 to N - 1"};
  }
  return {static_cast<int>(index), count};
}

}  // namespace

int parse_count(const std::string& text, int least, int most) {
  const std::int64_t count = io::parse_integer(text);
  if (count < least)
    throw io::InputError{fmt::format("{} is too low; give {} or more", count, least)};
  if (count > most)
    throw io::InputError{fmt::format("{} is too high; give {} or less", count, most)};
  return static_cast<int>(count);
}

void add_settings_options(Command& command, search::Request& request) {
  io::GivenSettings& given = request.settings;
  const auto setter = [&given](const char* key) {
    return [&given, key](const std::string& value) { given.add(key, value); };
  };
  command.option(
      "--preset", "NAME",
      [&](const std::string& name) {
        io::preset(name);
        request.preset = name;
      },
      "quick (the default), full or deep. Without it, a work unit follows its own header");
  command.option("--max-drift", "HZ_S", setter("max_drift_hz_s"),
                 "Try drift rates up to this, of either sign");
  command.option("--max-curvature", "HZ_S2", setter("max_curvature_hz_s2"),
                 "How fast a carrier's drift may change (as the Earth's rotation changes it)");
  command.option(
      "--max-width", "HZ",
      [&](const std::string& text) {
        given.add("max_width_hz", fmt::to_string(io::parse_frequency_hz(text)));
      },
      "The widest line to seek in a filterbank (10kHz, or 32 channels); 0 for tones alone");
  command.option("--snr", "N", setter("carrier_snr"),
                 "Keep carriers from this many sigmas, in place of carrier_thresh");
  command.option("--kinds", "LIST", setter("kinds"),
                 "Any of spike, carrier, autocorr, gaussian, pulse, triplet");
  command.option(
      "--settings", "FILE", [&](const std::string& path) { given.add_file(path); },
      "Settings from a TOML file");
  command.option(
      "--set", "KEY=VALUE", [&](const std::string& text) { given.add(text); },
      "One setting; later ones override earlier ones");
  command.option(
      "--budget", "TIME",
      [&](const std::string& text) {
        request.budget_s = run::Request::real_time;
        if (io::lower_case(io::trim(text)) == "realtime") return;
        request.budget_s = io::parse_duration_s(text);
        if (!(request.budget_s > 0))
          throw io::InputError{"give a time above 0, such as 10min, or realtime"};
      },
      "Choose the most sensitive search that takes no longer, such as 10min or realtime");
}

void add_part_options(Command& command, search::Selection& selection) {
  command.option(
      "--frequency", "LO:HI",
      [&](const std::string& text) { selection.frequency_hz = run::parse_frequency_range(text); },
      "Only these sky frequencies, such as 1420.3MHz:1420.5MHz");
  command.option(
      "--time", "START:END",
      [&](const std::string& text) { selection.time_s = run::parse_time_range(text); },
      "Only these seconds from the start, such as 60:5min");
  command.option(
      "--beams", "LIST",
      [&](const std::string& text) {
        for (const std::string_view beam : io::split(text, ',')) selection.beams.emplace_back(beam);
      },
      "Only these beams, by index or name, such as 0,2-4");
}

void add_cadence_option(Command& command, search::Request& request) {
  command.flag(
      "--cadence", [&request] { request.settings.add("cadence", "true"); },
      "Also seek lines that only a cadence's ON scans together show, in filterbanks");
}

void add_shard_option(Command& command, io::Shard& shard) {
  command.option(
      "--shard", "I/N", [&](const std::string& text) { shard = parse_shard(text); },
      "Only the I-th of N equal parts, counting from 0");
}

void add_selection_options(Command& command, search::Request& request) {
  add_part_options(command, request.selection);
  add_shard_option(command, request.shard);
}

void add_resource_options(Command& command, search::Resources& resources) {
  command.option(
      "--device", "DEVICE", [&](const std::string& text) { resources.device = text; },
      "auto (the default), cpu, gpu, gpu:0,1 or gpu:all");
  command.option(
      "--threads", "N", [&](const std::string& text) { resources.threads = parse_count(text); },
      "Cores to use (all)");
  command.option(
      "--streams", "N", [&](const std::string& text) { resources.streams = parse_count(text); },
      "Blocks in flight on each GPU (4)");
  command.option(
      "--memory", "SIZE",
      [&](const std::string& text) { resources.memory_bytes = io::parse_size_bytes(text); },
      "Host memory to stay under (half of what the machine or the job has)");
  command.option(
      "--gpu-memory", "SIZE",
      [&](const std::string& text) { resources.gpu_memory_bytes = io::parse_size_bytes(text); },
      "Memory to stay under on each GPU (most of what is free)");
  command.option(
      "--scratch", "FOLDER", [&](const std::string& path) { resources.scratch = path; },
      "Where samples wait if memory is short (beside the output)");
}

}  // namespace multibeam::cli
