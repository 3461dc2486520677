#pragma once

#include <span>
#include <string>
#include <vector>

#include "src/frontend/front_end.h"
#include "src/voltage/layout/schedule.h"

namespace multibeam::voltage {

using frontend::Damage;
using frontend::find_holes;
using frontend::Hole;

// What is wrong with the samples of one window of one band. Positions are the recording's own
// samples, from the start of the stretch.
struct Flaws {
  std::vector<Hole> holes;
  std::vector<Damage> damage;

  void join();  // sorts both, and makes one of those that touch
};

// The shortest run of equal values that is taken for a hole rather than for chance.
std::int64_t shortest_constant_run(const Block& block);

// The holes that need filling, in the block's own samples.
std::vector<Hole> holes_in_block(const Block& block, const Flaws& flaws);

// The flaws in the time that the block owns, for the record. Their number is bounded.
std::vector<io::Omission> omissions_in_block(const Block& block, const Flaws& flaws);

// Whether too much of a detection, still in the engine's frame, rests on filled samples.
bool rests_on_holes(const Block& block, std::span<const Hole> holes, const io::Detection& row);

}  // namespace multibeam::voltage
