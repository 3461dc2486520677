#include "src/run/identity.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "io/results/fingerprint.h"
#include "src/run/range_text.h"

namespace multibeam::run {

using io::fingerprint_line;

std::string fingerprint_of(const Source& source, const Selection& selection, std::size_t inputs) {
  // Reading this much takes a few hundredths of a second. A small input is always read whole.
  constexpr std::int64_t run_bytes = 32 << 20, least_input_bytes = 1 << 20;
  const auto bytes = std::max(run_bytes / static_cast<std::int64_t>(inputs), least_input_bytes);
  return io::fingerprint_of_files(source.record, bytes) +
         fingerprint_line("the settings", io::departures_text(source.settings) +
                                              (source.preset.empty() ? "own" : "")) +
         fingerprint_line("the selection",
                          fmt::format("{}{}{}", text_of(selection.frequency_hz),
                                      text_of(selection.time_s), fmt::join(source.beams, ",")));
}

std::string identity_of(const Search& search, const io::RunRecord& record) {
  std::string identity =
      fingerprint_line("the number of inputs", std::to_string(record.inputs.size()));
  for (const io::InputRecord& input : record.inputs) identity += input.fingerprint;
  return identity +
         fingerprint_line("the shard",
                          fmt::format("{}/{}", record.shard.index, record.shard.count)) +
         fingerprint_line("the cut into blocks", std::to_string(search.tasks()));
}

}  // namespace multibeam::run
