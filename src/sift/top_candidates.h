#pragma once

#include <array>
#include <cstddef>
#include <span>
#include <string>
#include <vector>

#include "io/results/candidates.h"

namespace multibeam::sift {

// The top few candidates of a search that is still running, in bounded memory: only the strongest
// detections are kept.
class TopCandidates {
 public:
  void add(std::span<const io::Detection> rows);
  [[nodiscard]] std::vector<io::Candidate> top(const io::RunRecord& record,
                                               std::size_t count) const;

 private:
  std::array<std::vector<io::Detection>, io::all_kinds.size()> kept_;
};

// Lines for a terminal, under a heading row; empty if there are no candidates.
std::string candidate_table(std::span<const io::Candidate> candidates);

}  // namespace multibeam::sift
