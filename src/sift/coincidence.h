#pragma once

#include <cstdint>
#include <vector>

#include "src/sift/groups.h"

// What other beams and the mirrored band say about each group. The results are indexed
// by event, and mean something only at a group's leader.
namespace multibeam::sift {

struct BeamSightings {
  std::uint32_t stronger = no_event;  // an event in another beam whose group this one belongs to
  std::uint16_t beams = 1;
  bool rules_out_sky = false;
};

std::vector<BeamSightings> compare_beams(const EventIndex& events, const Groups& groups,
                                         const Feeds& feeds, const Workers& workers);

// Whether a stronger line of another group lies opposite the event, about `center_hz`.
bool is_mirror_image(const EventIndex& events, const Groups& groups, std::uint32_t position,
                     double center_hz, std::uint32_t significant_events);

}  // namespace multibeam::sift
