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

// From well under the limit to well over it.
std::vector<double> usual_strengths(const RecoveryOptions& options, const simulate::Scene& scene);

// Deals the tones out at random frequencies in the first channel's band, so few to a round that
// they do not raise each other's noise. Wide lines stay 40 widths apart. Throws io::InputError if a
// drift or a width would leave the band. A tone lasts `duration_s` in each scan, and drifts for
// `span_s`.
std::vector<Round> deal_rounds(const RecoveryOptions& options, const simulate::Scene& scene,
                               double duration_s, double span_s);

// Whether the candidate lies on the tone's track, as finely as it was resolved and as its width
// allows.
bool is_recovery_of(const io::Candidate& candidate, const simulate::Signal& tone, double center_hz);

}  // namespace multibeam::bench
