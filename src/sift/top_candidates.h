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
  TopCandidates() = default;
  // Keeps as many more as fit, so that strong interference does not crowd out clean signals.
  explicit TopCandidates(std::int64_t memory_bytes);

  void add(std::span<const io::Detection> rows);
  [[nodiscard]] std::vector<io::Candidate> top(const io::RunRecord& record,
                                               std::size_t count) const;
  // Those that noise would not give, by rank: so the clean ones first.
  [[nodiscard]] std::vector<io::Candidate> significant(const io::RunRecord& record) const;

 private:
  std::size_t most_of_each_kind_ = 8192;
  std::array<std::vector<io::Detection>, io::all_kinds.size()> kept_;
};

// Lines for a terminal, under a heading row; empty if there are no candidates.
std::string candidate_table(std::span<const io::Candidate> candidates);

// One line, for a signal that has no rank yet.
std::string signal_line(const io::Candidate& signal);

}  // namespace multibeam::sift
