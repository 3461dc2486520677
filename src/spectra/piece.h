#pragma once

#include <array>
#include <span>
#include <vector>

#include "src/spectra/chance.h"
#include "src/spectra/pyramid.h"

namespace multibeam::spectra {

// A line's mean excess at each distance from its track, over the noise's mean.
struct Profile {
  double step_channels = 0;
  double smear_channels = 0;
  double cell_channels = 1;
  double cell_sigma = 0;   // of one cell's excess
  double raised_mean = 0;  // what the noise's mean rises by, if it takes in all of the line
  std::array<float, slab::lane_count> excess{}, cells{};
};

// What one fit found. A line that is wide, or wanders, comes out in several pieces.
struct Piece {
  // Rows are noisy, so a piece's power over time is kept in at most this many parts.
  static constexpr int most_parts = 16;

  struct Row : slab::RowSums {
    Span cut;              // what its signal covers here, or would
    bool is_dark = false;  // its signal is plainly absent, so nothing is taken out
  };
  struct Part {
    double flux = 0;       // power times channels
    double weight = 0;     // of its cells that are not missing
    double precision = 0;  // one over the flux's variance
  };

  slab::Track track;
  double fitted_sigmas = 0;
  Strength strength;         // against its flanks, where those are raised
  int level = 0;             // of its noise
  int finest_level = 0;      // that it is taken out of
  double cell_channels = 1;  // of the cells that were summed
  bool too_steep = false;    // it drifts faster than is searched
  bool in_burst = false;     // it shows only while all the power around it is raised
  std::vector<Row> rows;
  std::vector<Part> parts;
  Span covered;      // by its cuts
  double power = 0;  // over the noise's mean, as if it were all in one channel
  double steadiness = 0;
  Profile profile;

  [[nodiscard]] double extent() const { return slab::extent_of(track); }
  [[nodiscard]] int part_of(int row) const {
    return static_cast<int>(row * std::ssize(parts) / std::ssize(rows));
  }
  // While it is on.
  [[nodiscard]] double usual_flux() const;
};

Piece piece_of(const slab::TrackFit& fit, std::span<const slab::RowFit> rows,
               const slab::Levels& levels);

// A bright line raises the noise around it. This measures it against what is left once all is taken
// out, from a fit of `only_noise`.
void measure_again(Piece& piece, slab::TrackFit fit, std::span<const slab::RowFit> rows,
                   const slab::Levels& levels);

}  // namespace multibeam::spectra
