#pragma once

#include <vector>

namespace multibeam::io {

struct FrequencyRange {
  double low_hz = 0;
  double high_hz = 0;
  bool operator==(const FrequencyRange&) const = default;
};

// Sky frequencies of known interference. A range includes its ends.
class FrequencyMask {
 public:
  FrequencyMask() = default;
  // The ranges may overlap, and come in any order.
  explicit FrequencyMask(std::vector<FrequencyRange> ranges);

  [[nodiscard]] bool contains(double frequency_hz) const;
  // Ascending, and joined where they overlap.
  [[nodiscard]] const std::vector<FrequencyRange>& ranges() const { return ranges_; }

 private:
  std::vector<FrequencyRange> ranges_;
};

}  // namespace multibeam::io
