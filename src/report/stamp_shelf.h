#pragma once

#include <filesystem>
#include <map>
#include <string>
#include <vector>

#include "io/detection.h"
#include "src/source/source.h"

namespace multibeam::report {

// The stamps in some folders, which stand in for a recording that is gone.
class StampShelf {
 public:
  explicit StampShelf(const std::vector<std::filesystem::path>& folders);

  // The row's stamp, with its samples at their times in the `searched` recording. Null if none.
  [[nodiscard]] source::SourcePointer open(const io::Detection& row,
                                           const io::RecordingInfo& searched) const;

 private:
  struct Stamp {
    std::filesystem::path path;
    double start_s = 0;
  };
  std::map<std::string, Stamp> by_signal_;
};

}  // namespace multibeam::report
