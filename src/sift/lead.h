#pragma once

#include <optional>
#include <vector>

#include "io/results/candidates.h"
#include "src/sift/pointings.h"
#include "src/tracks/trace.h"

namespace multibeam::sift {

using tracks::Trace;

// One of the leading candidates, which are followed from scan to scan and looked at again.
struct Lead {
  Lead(io::Candidate strongest_row, const Trace& strongest, const Pointings& pointings);

  // Takes each of its detections, the strongest first.
  void add(const Trace& trace, const Pointings& pointings);
  // Becomes one signal with a weaker lead, which is left with no detections.
  void absorb(Lead& other, const Pointings& pointings);

  [[nodiscard]] bool is_absorbed() const { return row.detections == 0; }
  [[nodiscard]] bool is_seen_at(const Trace& trace) const;  // in that time, by a lasting line
  [[nodiscard]] bool is_in_scan(double start_s, const Pointings& pointings) const;

  io::Candidate row;
  Trace head;
  double start_s, end_s;
  std::vector<Trace> scans;    // the strongest detection in each
  std::vector<Trace> lasting;  // those that `path` goes through, one at a time
  std::vector<std::uint32_t> lit_pointings;
  std::optional<tracks::Path> path;
  double cn0_hz = io::not_applicable;  // as a second look measured it
};

}  // namespace multibeam::sift
