#pragma once

#include <span>
#include <vector>

#include "kernels/slab/levels.h"

namespace multibeam::spectra {

// The places of a comb's teeth: parallel tracks at equal distances.
struct Lattice {
  kernels::slab::Track first;
  double spacing = 0;  // channels
  int places = 0;
  std::vector<int> members;  // among the tracks in which it was found

  [[nodiscard]] double channel_of(double place) const { return first.channel + place * spacing; }
  [[nodiscard]] bool holds(const kernels::slab::Track& track, int rows) const;
};

struct SeenTrack {
  kernels::slab::Track track;
  double sigmas = 0;
};

// Those with more teeth than chance would put in step. No track is in two.
std::vector<Lattice> find_lattices(std::span<const SeenTrack> tracks, int rows, double channel_hz);

}  // namespace multibeam::spectra
