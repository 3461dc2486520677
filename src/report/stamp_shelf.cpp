#include "src/report/stamp_shelf.h"

#include "io/error.h"
#include "io/recordings/stamp_origin.h"

namespace multibeam::report {

StampShelf::StampShelf(const std::vector<std::filesystem::path>& folders) {
  for (const std::filesystem::path& folder : folders) {
    std::error_code ignored;
    for (const std::filesystem::path& path :
         std::filesystem::directory_iterator{folder.empty() ? "." : folder, ignored}) {
      if (path.extension() != ".h5") continue;
      if (const auto origin = io::origin_of_stamp(path))
        by_signal_.try_emplace(origin->signal, Stamp{path, origin->start_s});
    }
  }
}

source::SourcePointer StampShelf::open(const io::Detection& row,
                                       const io::RecordingInfo& searched) const try {
  const auto found = by_signal_.find(io::signal_text(row));
  if (found == by_signal_.end()) return nullptr;
  const auto& [path, start_s] = found->second;
  auto stamp = std::make_shared<source::Source>(*source::open_source(path, {}));
  stamp->info.start_time = searched.start_time;
  for (io::Segment& segment : stamp->info.segments) segment.time_s += start_s;
  return stamp;
} catch (const io::InputError&) {
  return nullptr;  // the card says that it has no picture
}

}  // namespace multibeam::report
