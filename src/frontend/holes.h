#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "kernels/device.h"

namespace multibeam::frontend {

// Samples of one polarisation that hold no data.
struct Hole {
  enum class Cause : std::uint8_t { constant, missing };

  std::int64_t begin = 0;
  std::int64_t end = 0;
  int polarization = 0;
  Cause cause = Cause::missing;
  std::int64_t bad_samples = 0;  // fewer than it spans, if it was joined across good ones

  [[nodiscard]] bool solid() const { return 4 * bad_samples >= end - begin; }
};

// Finds values that are not finite or are wildly large, which it sets to zero, and runs of at least
// `shortest_run` equal values. `first` is the position of samples[0].
std::vector<Hole> find_holes(kernels::Device& device, std::span<kernels::Complex> samples,
                             std::int64_t first, int polarization, std::int64_t shortest_run);

// Sorts by polarisation and position, and joins holes that are at most `distance` apart.
void join_holes(std::vector<Hole>& holes, std::int64_t distance);

// Of the joined holes of rows that lie `stride` apart: the parts of `first_row` that every row has.
std::vector<Hole> holes_in_every_row(std::span<const Hole> holes, kernels::Interval first_row,
                                     int rows, std::int64_t stride);

// How many samples from `begin` to `end` lie in joined holes of a polarisation.
std::int64_t samples_in_holes(std::span<const Hole> holes, int polarization, std::int64_t begin,
                              std::int64_t end);

}  // namespace multibeam::frontend
