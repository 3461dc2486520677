#pragma once

#include <string>
#include <vector>

#include "src/sift/coverage.h"
#include "src/sift/false_events.h"
#include "src/sift/local_lines.h"
#include "src/sift/signals.h"

// What the signals mean, given which scans are ON.
namespace multibeam::sift {

// Of a signal that an ON scan shows.
struct Verdict {
  std::uint32_t head = 0;  // of the whole signal
  Rows roots;              // those in ON scans, the most significant first
  Rows off_scans;          // that show it, or else the scans of other targets that do
  int on_scans = 0;
  io::Flags flags;
  double significance = 0;
};

class Verdicts {
 public:
  Verdicts(const Signals& signals, const Coverage& coverage);

  // Unset if only OFF scans show it.
  [[nodiscard]] std::optional<Verdict> of(std::uint32_t head) const;
  // NaN if a flag rules it out, or the observation has nothing to measure it by.
  [[nodiscard]] double false_events(std::uint32_t head) const;
  // NaN if no OFF scan could show it.
  [[nodiscard]] double off_scans(const Verdict& verdict) const;
  // The evidence for each flag, and what could not be checked.
  [[nodiscard]] std::string reason(const Verdict& verdict) const;

 private:
  [[nodiscard]] bool is_in_ruled_out_family(const Rows& roots) const;
  [[nodiscard]] Rows scans_ruling_out(const Rows& roots, const Trace& own) const;
  [[nodiscard]] bool is_crowded(const Event& event, const Rarity& rarity) const;
  [[nodiscard]] std::optional<Event> event_of(std::uint32_t head) const;
  [[nodiscard]] std::string evidence_for(io::Flag flag, const Verdict& verdict) const;

  const Signals& signals_;
  const Pointings& pointings_;
  const Coverage& coverage_;
  LocalLines local_lines_;
  std::vector<Rarity> rarities_;  // by head; empty if no signal has one
  std::vector<bool> is_crowded_;
};

}  // namespace multibeam::sift
