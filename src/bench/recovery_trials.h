#pragma once

#include <vector>

#include "io/results/candidates.h"
#include "src/bench/recovery.h"
#include "src/simulate/scene.h"

namespace multibeam::bench {

// One injected tone, and the row of the table that it counts for.
struct Trial {
  simulate::Signal tone;
  std::size_t cell = 0;  // drift by strength, the strength running fastest
};

// The tones that share one search.
using Round = std::vector<Trial>;

// Deals the tones out at random frequencies in the first channel's band, so few to a round that
// they do not raise each other's noise. Throws io::InputError if a drift would leave the band.
std::vector<Round> deal_rounds(const RecoveryOptions& options, const simulate::Scene& scene,
                               double duration_s);

// Whether the candidate lies on the tone's track, as finely as it was resolved.
bool is_recovery_of(const io::Candidate& candidate, const simulate::Signal& tone, double center_hz);

}  // namespace multibeam::bench
