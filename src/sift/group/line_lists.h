#pragma once

#include <map>
#include <vector>

#include "src/sift/signals.h"

namespace multibeam::sift {

// The lasting lines that each scan shows at each time, in the order of frequency.
class LineLists {
 public:
  explicit LineLists(const Signals& signals);

  using Key = std::pair<std::uint32_t, double>;  // a scan, and a time in whole seconds
  [[nodiscard]] const std::map<Key, std::vector<std::uint32_t>>& all() const { return lists_; }

  // How many unrelated lines would lie in one hertz near `line`, and be as like `other` in drift as
  // it is, and about as strong. One whose own signal is there at the time of `other` is no rival.
  [[nodiscard]] double like_lines_per_hz(std::uint32_t line, const Trace& other) const;

 private:
  [[nodiscard]] Key key_of(std::uint32_t root) const;

  const Signals& signals_;
  std::map<Key, std::vector<std::uint32_t>> lists_;
};

}  // namespace multibeam::sift
