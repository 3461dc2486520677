#include "src/report/stamp_shelf.h"

#include <utility>

#include "io/error.h"
#include "io/recordings/stamp_origin.h"

namespace multibeam::report {
namespace {

class StampInPlace final : public io::Recording {
 public:
  StampInPlace(std::unique_ptr<io::Recording> stamp, double start_s,
               const io::RecordingInfo& searched)
      : stamp_{std::move(stamp)}, info_{stamp_->info()} {
    info_.start_time = searched.start_time;
    for (io::Segment& segment : info_.segments) segment.time_s += start_s;
  }

  [[nodiscard]] const io::RecordingInfo& info() const override { return info_; }

  void read(io::StreamIndex stream, std::int64_t first, std::span<io::Sample> out) override {
    stamp_->read(stream, first, out);
  }

 private:
  std::unique_ptr<io::Recording> stamp_;
  io::RecordingInfo info_;
};

}  // namespace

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

std::unique_ptr<io::Recording> StampShelf::open(const io::Detection& row,
                                                const io::RecordingInfo& searched) const try {
  const auto found = by_signal_.find(io::signal_text(row));
  if (found == by_signal_.end()) return nullptr;
  const auto& [path, start_s] = found->second;
  return std::make_unique<StampInPlace>(io::open_recording(path), start_s, searched);
} catch (const io::InputError&) {
  return nullptr;  // the card says that it has no picture
}

}  // namespace multibeam::report
