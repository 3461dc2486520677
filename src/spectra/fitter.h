#pragma once

#include <span>
#include <vector>

#include "src/spectra/piece.h"

namespace multibeam::spectra {

// A piece, and how to take it out of each row.
struct Fit {
  int seed = 0;
  Piece piece;
  std::vector<slab::RowCut> cuts;
  Change change;
};

// Fits many signals at once on a device, and takes them out there.
class Fitter {
 public:
  Fitter(const SlabShape& shape, device::Arena& arena);

  [[nodiscard]] int most_seeds() const { return most_seeds_; }
  // Of the seeds that reach their least sigmas, in the same order.
  std::vector<Fit> fit(slab::Device& device, const slab::Levels& levels,
                       const std::vector<slab::Seed>& seeds) const;
  void take_out(slab::Device& device, const slab::Levels& levels, std::span<const Fit> fits) const;
  void measure_again(slab::Device& device, const slab::Levels& levels,
                     std::span<Piece* const> pieces) const;

 private:
  struct Results {
    std::vector<slab::TrackFit> tracks;  // without the last seeds, if they fell short
    std::vector<slab::RowFit> rows;

    [[nodiscard]] std::span<const slab::RowFit> rows_of(std::size_t seed) const {
      const std::size_t count = rows.size() / tracks.size();
      return std::span{rows}.subspan(seed * count, count);
    }
  };

  Results run(slab::Device& device, const slab::Levels& levels,
              const std::vector<slab::Seed>& seeds, bool only_noise) const;

  int most_seeds_;
  float steepest_slope_;
  slab::Seed* seeds_;
  slab::TrackFit* fits_;
  slab::RowFit* row_fits_;
  slab::RowCut* cuts_;
  Span* groups_;
  int* finest_levels_;
};

}  // namespace multibeam::spectra
