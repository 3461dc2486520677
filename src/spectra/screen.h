#pragma once

#include <vector>

#include "src/spectra/chance.h"
#include "src/spectra/pyramid.h"

namespace multibeam::spectra {

// The best track of one bin of one band, in the sigmas of its level.
struct Peak {
  int bin = 0;  // numbered through all the bands
  float sum = 0;
  slab::Seed seed;
};

struct Screened {
  std::vector<Span> bins;  // in rising order
  std::vector<Peak> peaks;
};

// Sums a pyramid along every track of a grid, to say where a fit is worth its cost.
class Screen {
 public:
  // The bands must outlive it. A GPU is given many tiles at once, and a core one.
  Screen(const SlabShape& shape, const std::vector<slab::DriftBand>& bands, bool on_gpu,
         device::Arena& arena);

  void put_tables(slab::Device& device) const;
  // For a new slab. Only the tracks that can touch its own channels are screened.
  void start(slab::Device& device, const slab::Levels& levels, Span own,
             const Threshold& threshold);
  // Every track that passes through these cells.
  Screened run(slab::Device& device, const slab::Levels& levels, const CellsOfLevels& cells) const;

  // What screening the widest slab takes.
  struct Work {
    double additions = 0;
    double peaks = 0;  // that noise makes
  };
  [[nodiscard]] Work work(const Threshold& threshold) const;
  [[nodiscard]] static std::int64_t table_bytes(const std::vector<slab::DriftBand>& bands);

 private:
  struct Band {
    slab::BandTables tables;
    int first_cell = 0;  // of its first tile, which is outside the slab
    int first_tile = 0;  // numbered through all the bands
    int cells = 0;       // of its level, in the widest slab
    Span channels;       // whose tracks matter, in this slab
    Span wanted;         // the tiles that hold those
  };

  [[nodiscard]] Span tiles_over(const Band& band, Span level_cells) const;
  void run_tiles(slab::Device& device, const slab::Levels& levels,
                 const std::vector<slab::Tile>& tiles) const;

  const std::vector<slab::DriftBand>& grid_;
  int rows_;
  double steepest_slope_;
  int tile_bins_;
  int batch_tiles_ = 1;
  std::vector<Band> bands_;
  slab::TileBatch batch_;
  slab::BandTables* band_room_ = nullptr;
  slab::Tile* tile_room_ = nullptr;
  float* least_sigmas_ = nullptr;
  slab::TrackPeak* peaks_ = nullptr;
};

}  // namespace multibeam::spectra
