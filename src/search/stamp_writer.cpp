#include "src/search/stamp_writer.h"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <set>

#include "io/input_file.h"
#include "io/recordings/stamp_origin.h"
#include "src/cutout/stamps.h"
#include "src/run/resources.h"

namespace multibeam::search {

StampWriter::StampWriter(const run::Request& request, const run::Observer& observer)
    : request_{request}, observer_{observer} {
  if (std::error_code error;
      !request.keep.empty() && !create_directories(request.keep, error) && error) {
    io::refuse_file(request.keep, "cannot be made as a folder: " + error.message());
  }
}

void StampWriter::save(std::vector<io::Candidate> signals, const io::RunRecord& record,
                       const std::function<source::SourcePointer(int)>& open) const {
  constexpr std::size_t most_stamps = 32;  // so that interference cannot hold up a radio
  if (request_.keep.empty()) return;
  if (signals.size() > most_stamps) {
    observer_.warning(fmt::format("only the best {} of {} significant signals are kept as cut-outs",
                                  most_stamps, signals.size()));
    signals.resize(most_stamps);
  }
  std::map<int, std::vector<cutout::Stamp>> by_input;
  std::set<std::filesystem::path> taken;
  for (const io::Candidate& row : signals) {
    const auto was_saved_as = [&](const std::filesystem::path& path) {
      if (!request_.resume || taken.contains(path)) return false;
      const std::optional<io::StampOrigin> origin = io::origin_of_stamp(path);
      return origin && origin->signal == io::signal_text(row);
    };
    const std::string stem =
        fmt::format("{}_{:.2f}s_{:.1f}Hz", io::name_of(row.kind), row.time_s, row.frequency_hz);
    // An earlier night's stamps may lie here, and nothing else holds their samples.
    std::filesystem::path path = request_.keep / (stem + ".h5");
    for (int copy = 2; exists(path) && !was_saved_as(path); ++copy)
      path.replace_filename(fmt::format("{}_{}.h5", stem, copy));
    taken.insert(path);
    if (!exists(path)) by_input[row.input].push_back({row, path});
  }
  if (by_input.empty()) return;
  frontend::Slicer slicer{run::limits_of(request_).for_cutting()};
  for (const auto& [input, stamps] : by_input) {
    const source::SourcePointer source = open(input);
    if (!source) continue;
    for (const std::string& damage :
         cutout::write_stamps(source, record.inputs[input], stamps, false, slicer)) {
      observer_.warning(damage);
    }
  }
}

}  // namespace multibeam::search
