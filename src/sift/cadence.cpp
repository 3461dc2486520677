#include "src/sift/cadence.h"

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "io/error.h"
#include "io/input_file.h"
#include "io/text.h"
#include "src/sift/limits.h"
#include "src/sift/pointings.h"

namespace multibeam::sift {
namespace {

std::string name_of(const std::string& source) { return io::lower_case(io::trim(source)); }

bool was_opened(const io::InputRecord& input) { return input.info.sample_rate_hz > 0; }

// The earliest scan of the target.
int first_on_scan(const io::RunRecord& record, const std::string& target) {
  int first = -1;
  std::set<std::string> names;
  for (int scan = 0; scan < std::ssize(record.inputs); ++scan) {
    const io::RecordingInfo& info = record.inputs[scan].info;
    if (!was_opened(record.inputs[scan])) continue;
    if (!info.start_time) {
      io::refuse_file(info.path,
                      "has no start time, so a cadence cannot be put in order; search it with "
                      "`start_time`, or name the OFF scans with `off`");
    }
    names.insert(io::in_quotes(info.source_name));
    if (!target.empty() && name_of(info.source_name) != name_of(target)) continue;
    if (first < 0 || info.start_time < record.inputs[first].info.start_time) first = scan;
  }
  if (first < 0) {
    throw io::InputError{fmt::format("no scan is of {}; give `on` one of {}", io::in_quotes(target),
                                     fmt::join(names, ", "))};
  }
  return first;
}

}  // namespace

void mark_off_scans(io::RunRecord& record, const std::string& target) {
  const int first = first_on_scan(record, target);
  const std::string name = name_of(record.inputs[first].info.source_name);
  const bool by_name = std::ranges::any_of(record.inputs, [&](const io::InputRecord& input) {
    return was_opened(input) && name_of(input.info.source_name) != name;
  });
  Pointings pointings{record};
  std::vector<bool> off(record.inputs.size());
  for (int scan = 0; scan < std::ssize(off); ++scan) {
    off[scan] =
        was_opened(record.inputs[scan]) &&
        (by_name ? name_of(record.inputs[scan].info.source_name) != name
                 : pointings.point_apart(pointings.add(first, 0), pointings.add(scan, 0), 0));
  }
  if (std::count(off.begin(), off.end(), true) == 0) {
    throw io::InputError{
        "neither source names nor pointings tell the OFF scans of this cadence from the ON scans; "
        "name them with `off`"};
  }
  for (std::size_t scan = 0; scan < off.size(); ++scan) record.inputs[scan].off_source = off[scan];
}

std::vector<std::string> unguarded_bands(const io::RunRecord& record) {
  constexpr double most_unguarded = 0.1;  // Doppler tracking retunes a little from scan to scan
  constexpr std::size_t most_lines = 5;
  std::vector<io::FrequencyRange> off_bands;
  bool has_off_band = false;  // though all of it may be blank
  for (const io::InputRecord& input : record.inputs) {
    if (!input.off_source) continue;
    std::ranges::copy(bands_of(input), std::back_inserter(off_bands));
    has_off_band |= !off_bands.empty() || input.filterbank.has_value();
  }
  const io::FrequencyMask guarded{std::move(off_bands)};
  std::vector<std::string> lines;
  for (const io::InputRecord& input : record.inputs) {
    if (input.off_source || !has_off_band || lines.size() == most_lines) continue;
    const double unguarded = 1 - share_in(guarded, io::FrequencyMask{bands_of(input)});
    if (!(unguarded > most_unguarded)) continue;
    lines.push_back(fmt::format(
        "{}: no OFF scan covers {:.0f}% of its band, so nothing there can be off_source",
        input.info.path.string(), 100 * unguarded));
  }
  return lines;
}

}  // namespace multibeam::sift
