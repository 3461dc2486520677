#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <vector>

#include "kernels/cpu/buffer.h"
#include "kernels/drift_bands.h"
#include "src/device/profile.h"
#include "src/spectra/pixels.h"

// The screen sums every track of a coarse grid, and keeps the highest sum in each bin. It is nearly
// all of the work, and only tells the host where to look.
namespace multibeam::spectra {

// The grid for one number of rows.
struct DriftGrid {
  int rows = 0;
  double steepest_slope = 0;
  std::vector<kernels::DriftBand> bands;

  DriftGrid(int row_count, double steepest)
      : rows{row_count}, steepest_slope{steepest}, bands{kernels::drift_bands(rows, steepest)} {}

  [[nodiscard]] std::int64_t table_bytes() const;
};

// Sums tracks on the CPU, a tile of bins at a time.
class TileSums {
 public:
  explicit TileSums(const DriftGrid& grid);

  [[nodiscard]] static std::int64_t bytes_for(const DriftGrid& grid);

  // The best track of each bin from `first_bin` on; none where it is under `least_sigmas`.
  void find_peaks(Pixels& pixels, const kernels::DriftBand& band, int first_bin, float least_sigmas,
                  std::span<kernels::TrackPeak> peaks);

 private:
  int tile_bins_;
  kernels::cpu::Buffer<float> sigmas_, from_, to_;
};

struct Screened {
  std::vector<std::vector<float>> highest;  // [band][bin]; those under the least asked may be 0
  std::vector<kernels::NoiseLine> noise;    // [block][row]
};

// For one grid, on the thread that made it.
class Screen {
 public:
  virtual ~Screen() = default;
  // Where to put rows of up to this many channels for run().
  [[nodiscard]] virtual std::span<float> room_for(int channels) = 0;
  virtual Screened run(Pixels& pixels, float least_sigmas, device::Profile& profile) = 0;
};

std::unique_ptr<Screen> make_cpu_screen(const DriftGrid& grid);
std::unique_ptr<Screen> make_gpu_screen(const DriftGrid& grid, int gpu_index);

// What a GPU screen takes of the card.
std::int64_t gpu_screen_bytes(const DriftGrid& grid, int channels);

}  // namespace multibeam::spectra
