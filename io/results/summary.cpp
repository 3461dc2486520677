#include "io/results/summary.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "io/results/table.h"
#include "io/text.h"

namespace multibeam::io {
namespace {

struct Summary {
  TableFacts facts;
  std::int64_t rows = 0;
  std::array<std::int64_t, all_kinds.size()> kinds{};
};

Summary summarise(const std::filesystem::path& path) {
  const std::unique_ptr<TableReader> reader = open_table(path, detection_layout());
  Summary summary{reader->facts()};
  for (Detection row; reader->read(row); row = {}) {
    ++summary.rows;
    ++summary.kinds.at(index_of(row.kind));
  }
  return summary;
}

std::string line(std::string_view label, std::string_view value) {
  return value.empty() ? "" : fmt::format("{:<18}{}\n", label, printable(value));
}

std::string describe_input(const InputRecord& input) {
  constexpr std::size_t most_omissions = 10;
  std::string text = line(input.off_source ? "OFF input" : "input", input.info.path.string());
  for (const std::string& note : input.notes) text += line("  note", note);
  const std::vector<Omission>& omissions = input.not_searched;
  for (std::size_t index = 0; index < std::min(omissions.size(), most_omissions); ++index) {
    const Region& region = omissions[index].region;
    const std::string span =
        region.end_s > region.start_s ? extent_text(omissions[index], input) + ": " : "";
    text += line("  not searched", span + omissions[index].reason);
  }
  if (omissions.size() <= most_omissions) return text;
  return text + line("  not searched", fmt::format("{} more parts; `json=true` lists them",
                                                   omissions.size() - most_omissions));
}

}  // namespace

std::string extent_text(const Omission& omission, const InputRecord& input) {
  const Region& region = omission.region;
  std::string text = fmt::format("{:.6g} to {:.6g} s", region.start_s, region.end_s);
  if (input.filterbank && is_part_of_band(region, *input.filterbank)) {
    text += fmt::format(", {:.6f} to {:.6f} MHz", region.low_hz / 1e6, region.high_hz / 1e6);
  }
  return omission.share < 1 ? fmt::format("{:.3g}% of {}", 100 * omission.share, text) : text;
}

std::string describe_result(const std::filesystem::path& path) {
  const Summary summary = summarise(path);
  const RunRecord& record = summary.facts.record;
  std::string text = line("file", path.string()) + line("format", summary.facts.format) +
                     line(summary.facts.name, std::to_string(summary.rows));
  for (const Kind kind : all_kinds) {
    const std::int64_t rows = summary.kinds.at(index_of(kind));
    if (rows > 0) text += line(fmt::format("  {}", name_of(kind)), std::to_string(rows));
  }
  text += line("program", record.program_version) + line("command", record.command) +
          line("device", record.device) + line("preset", record.preset);
  if (record.shard.count > 1) {
    text += line("shard", fmt::format("{}/{}", record.shard.index, record.shard.count));
  }
  if (record.overflowed) text += line("overflowed", "the search stopped at max_signals");
  for (const std::string& warning : summary.facts.warnings) text += line("warning", warning);
  for (const std::string& note : record.notes) text += line("note", note);
  for (const std::filesystem::path& mask : record.masks) text += line("mask", mask.string());
  for (const InputRecord& input : record.inputs) text += describe_input(input);
  return text;
}

std::string result_json(const std::filesystem::path& path) {
  const Summary summary = summarise(path);
  std::vector<std::string> counts;
  counts.reserve(all_kinds.size());
  for (const Kind kind : all_kinds) {
    counts.push_back(fmt::format("\"{}\": {}", name_of(kind), summary.kinds.at(index_of(kind))));
  }
  return fmt::format(
      "{{\n \"type\": \"{0}\",\n \"format\": \"{1}\",\n \"{0}\": {2},\n"
      " \"kinds\": {{{3}}},{4}\n",
      summary.facts.name, summary.facts.format, summary.rows, fmt::join(counts, ", "),
      to_json_text(summary.facts.record).substr(1));
}

}  // namespace multibeam::io
