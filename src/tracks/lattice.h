#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "kernels/slab/levels.h"

// Finds combs among parallel tracks.
namespace multibeam::tracks {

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

// Signals far apart are also evenly spaced when someone has planted them to test a search. So such
// teeth must be strong, and `wide_apart` may ask for more.
enum class WideApart : std::uint8_t { if_strong, if_many_and_exact };

// Those with more teeth than chance would put in step. No track is in two.
std::vector<Lattice> find_lattices(std::span<const SeenTrack> tracks, int rows, double channel_hz,
                                   WideApart wide_apart = WideApart::if_many_and_exact);

}  // namespace multibeam::tracks
