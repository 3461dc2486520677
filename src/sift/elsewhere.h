#pragma once

#include <cstdint>
#include <vector>

#include "src/sift/groups.h"

// What other beams, the OFF scans and the mirrored band say about each group.
namespace multibeam::sift {

struct Elsewhere {
  std::uint32_t stronger = tracks::none;  // the head of a group in another beam that it belongs to
  std::uint16_t beams = 1;
  bool rules_out_sky = false;
  bool off_source = false;
};

// By row. It means something only at a group's head.
std::vector<Elsewhere> look_elsewhere(const Groups& on, const Groups& off,
                                      const Pointings& pointings, const Poll& poll);

// Whether a stronger line of another group lies opposite the head, about `center_hz`.
bool is_mirror_image(const Groups& groups, std::uint32_t head, double center_hz);

}  // namespace multibeam::sift
