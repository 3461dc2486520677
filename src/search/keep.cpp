#include "src/search/keep.h"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "io/input_file.h"
#include "src/cutout/stamps.h"

namespace multibeam::search {

Keeper::Keeper(const run::Request& request, const run::Observer& observer)
    : request_{request}, observer_{observer} {
  if (std::error_code error;
      !request.keep.empty() && !create_directories(request.keep, error) && error) {
    io::refuse_file(request.keep, "cannot be made as a folder: " + error.message());
  }
}

void Keeper::add(std::span<const io::Detection> rows) {
  if (!request_.keep.empty()) rows_.add(rows);
}

void Keeper::save(const io::RunRecord& record, const std::function<io::Recording*(int)>& open) {
  constexpr std::size_t most_cutouts = 32;  // so that interference cannot hold up a radio
  std::vector<io::Candidate> found = std::exchange(rows_, {}).top(record, SIZE_MAX);
  std::erase_if(found, [](const io::Candidate& candidate) {
    return !(candidate.false_alarms < io::significant_false_alarms);
  });
  if (found.size() > most_cutouts) {
    observer_.warning(fmt::format("only the best {} of {} significant signals are kept as cut-outs",
                                  most_cutouts, found.size()));
    found.resize(most_cutouts);
  }
  std::ranges::stable_sort(found, {}, &io::Candidate::input);
  for (const io::Candidate& row : found) {
    io::Recording* recording = open(row.input);
    if (recording == nullptr) continue;
    const std::string stem =
        fmt::format("{}_{:.2f}s_{:.1f}Hz", io::name_of(row.kind), row.time_s, row.frequency_hz);
    // An earlier night's cut-outs may lie here, and nothing else holds their samples.
    std::filesystem::path path = request_.keep / (stem + ".h5");
    for (int copy = 2; exists(path); ++copy)
      path.replace_filename(fmt::format("{}_{}.h5", stem, copy));
    for (const std::string& damage :
         cutout::write_stamp(*recording, row, record.inputs[row.input], path, false)) {
      observer_.warning(damage);
    }
  }
}

}  // namespace multibeam::search
