#pragma once

#include <optional>
#include <vector>

#include "src/spectra/comb_model.h"
#include "src/spectra/signal.h"

namespace multibeam::spectra {

struct Comb {
  Lattice lattice;
  std::optional<Signal> signal;  // if it has a tooth in the slab's own channels

  // Whether the track is what the model left of a tooth. A tone along one is far narrower.
  [[nodiscard]] bool has_left(const slab::Track& track, int rows) const;
};

// The transmitters in a model. Satellites share a spacing, but each has its own drift, and its own
// strength in each period. `tooth` gives the width of their teeth.
std::vector<Comb> combs_in(const CombModel& model, const slab::Track& tooth, double steepest_slope,
                           const NoiseKind& noise, Span own);

}  // namespace multibeam::spectra
