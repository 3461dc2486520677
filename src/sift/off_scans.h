#pragma once

#include <cstdint>
#include <vector>

#include "src/sift/groups.h"

namespace multibeam::sift {

// What stands for the groups in a comparison of scans: their roots and, unless `roots_only`, the
// strongest of each other kind. A chain of spikes gives each of them its drift and its wander.
// Event::row holds the event's position.
std::vector<Event> tracks_of(const EventIndex& events, const Groups& groups, bool roots_only);

// The Event::row of each ON track that recurs in an OFF scan.
std::vector<std::uint32_t> seen_off_source(std::vector<Event> on, std::vector<Event> off,
                                           const Workers& workers);

}  // namespace multibeam::sift
