#pragma once

#include <vector>

#include "io/detection.h"
#include "src/voltage/layout/schedule.h"

// Blocks overlap in frequency and in time, and each signal must be reported once. A block keeps
// what touches its own part, so nothing falls between two. Then whatever its neighbour below or
// before has also kept is dropped. Rows that are not merged need no such margin: each goes to the
// block that owns its middle. All rows here are on the sky.
namespace multibeam::voltage {

// The furthest that a block reports beyond its own band, as a share of its sample rate.
inline constexpr double widest_seam_share = 0.05;

bool keeps_time(const Block& block, const io::Detection& row);
bool keeps_frequency(const Block& block, const io::Detection& row);

// The rows of an earlier neighbour that `block` may have found too.
class Seam {
 public:
  Seam(const Block& block, std::vector<io::Detection> rows);
  [[nodiscard]] bool repeats(const io::Detection& row) const;

 private:
  std::vector<io::Detection> rows_;
};

}  // namespace multibeam::voltage
