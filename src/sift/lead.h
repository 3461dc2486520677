#pragma once

#include <optional>
#include <vector>

#include "src/sift/event.h"
#include "src/sift/feeds.h"
#include "src/tracks/path.h"

namespace multibeam::sift {

tracks::Sighting sighting_of(const Event& event);

// Whether it is a line that lasts through its block, and so points to where it will be in another.
bool is_lasting(const Event& event);

// One of the leading candidates, which are followed from scan to scan and looked at again.
struct Lead {
  Lead(io::Candidate strongest_row, const Event& strongest, const Feeds& feeds);

  // Takes each of its detections, the strongest first.
  void add(const Event& event, const Feeds& feeds);
  // Becomes one signal with a weaker lead, which is left with no detections.
  void absorb(Lead& other, const Feeds& feeds);

  [[nodiscard]] bool is_absorbed() const { return row.detections == 0; }
  [[nodiscard]] bool is_seen_at(const Event& event) const;  // in that time, by a lasting line
  [[nodiscard]] bool is_in_scan(double start_s, const Feeds& feeds) const;

  io::Candidate row;
  Event head;
  double start_s, end_s;
  std::vector<Event> scans;    // the strongest detection in each
  std::vector<Event> lasting;  // those that `path` goes through, one at a time
  std::vector<std::uint32_t> lit_feeds;
  std::optional<tracks::Path> path;
  double cn0_hz = io::not_applicable;  // as a second look measured it
};

}  // namespace multibeam::sift
