#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "io/kind.h"

// How many candidates as good an observation's own interference would give. docs/sift.md has the
// method.
namespace multibeam::sift {

// A signal that no flag rules out, and that is in few enough scans to pass for a candidate.
struct Event {
  double frequency_hz = 0;
  float significance = 0;
  float sigmas = 0;
  // How many false candidates it stands for: in its surroundings in one beam, and in all.
  float local_weight = 0, weight = 0;
  float resolution = 0;     // the least weight that the observation could have shown for its like
  float presumed_near = 0;  // added to the events in its surroundings, when it is ranked
  std::uint32_t own = 0;    // events that share this are no evidence for one another
  std::uint16_t scans = 1;
  io::Kind kind{};
  bool is_among_lines = false;  // of interference, whose faint ones come out in any few scans
};

struct Rarity {
  float in_surroundings = 0;  // of its kind, and in as many scans; far fainter ones count for less
  float false_events = 0;     // in the whole observation
};

std::vector<Rarity> rarities_of(std::span<const Event> events);

}  // namespace multibeam::sift
