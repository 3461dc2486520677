#include "src/spectra/screen.h"

#include <algorithm>

#include "kernels/cpu/dedrift.h"

namespace multibeam::spectra {
namespace {

using kernels::cells_per_bin;

// A tile's filtered rows reach beyond it on both sides, so it should be longer than that reach.
int tile_bins_of(const DriftGrid& grid) { return std::clamp(grid.rows / 16, 4, 16); }

int most_channels_under(const DriftGrid& grid) {
  int most = 0;
  for (const kernels::DriftBand& band : grid.bands) {
    most = std::max(most, band.filter.channels_under(kernels::padded_cells(
                              tile_bins_of(grid) * cells_per_bin, 2 * band.reach_cells)));
  }
  return most;
}

std::int64_t tile_floats_of(const DriftGrid& grid) {
  return kernels::tile_floats(grid.bands, grid.rows, tile_bins_of(grid) * cells_per_bin);
}

class CpuScreen final : public Screen {
 public:
  explicit CpuScreen(const DriftGrid& grid) : grid_{grid}, sums_{grid} {}

  std::span<float> room_for(int channels) override {
    const std::size_t pixels = static_cast<std::size_t>(grid_.rows) * channels;
    power_.reserve(pixels);
    return {power_.data(), pixels};
  }

  Screened run(Pixels& pixels, float least_sigmas, device::Profile& profile) override {
    const auto samples = static_cast<double>(pixels.power().size());
    Screened screened;
    device::time_stage(profile, "noise", samples, [&] {
      for (int block = 0; block < pixels.blocks(); ++block) {
        std::ranges::copy(pixels.lines_of(block), std::back_inserter(screened.noise));
      }
    });
    device::time_stage(profile, "filter+sum", samples, [&] {
      for (const kernels::DriftBand& band : grid_.bands) {
        std::vector<kernels::TrackPeak> peaks(band.filter.bins(pixels.channels()));
        sums_.find_peaks(pixels, band, 0, least_sigmas, peaks);
        std::ranges::transform(peaks, std::back_inserter(screened.highest.emplace_back()),
                               &kernels::TrackPeak::sigmas);
      }
    });
    return screened;
  }

 private:
  const DriftGrid& grid_;
  TileSums sums_;
  kernels::cpu::Buffer<float> power_;
};

}  // namespace

std::int64_t DriftGrid::table_bytes() const {
  std::int64_t bytes = 0;
  for (const kernels::DriftBand& band : bands) {
    for (const kernels::SumStage& stage : band.stages) {
      bytes += std::span{stage.terms}.size_bytes() + std::span{stage.first_term}.size_bytes();
    }
  }
  return bytes;
}

TileSums::TileSums(const DriftGrid& grid)
    : tile_bins_{tile_bins_of(grid)},
      sigmas_(most_channels_under(grid)),
      from_(tile_floats_of(grid)),
      to_(from_.size()) {}

std::int64_t TileSums::bytes_for(const DriftGrid& grid) {
  return (most_channels_under(grid) + 2 * tile_floats_of(grid)) * std::int64_t{sizeof(float)};
}

void TileSums::find_peaks(Pixels& pixels, const kernels::DriftBand& band, int first_bin,
                          float least_sigmas, std::span<kernels::TrackPeak> peaks) {
  for (int done = 0; done < std::ssize(peaks); done += tile_bins_) {
    const int bins = std::min(tile_bins_, static_cast<int>(peaks.size()) - done);
    const int first_cell = (first_bin + done) * cells_per_bin;
    const int filtered = kernels::padded_cells(bins * cells_per_bin, 2 * band.reach_cells);
    int stride = kernels::stride_of(filtered);
    const std::span<float> sigmas(sigmas_.data(), band.filter.channels_under(filtered));
    for (int row = 0; row < pixels.rows(); ++row) {
      pixels.load_sigmas(row, band.filter.first_channel(first_cell - band.reach_cells), sigmas);
      kernels::cpu::filter_cells(sigmas, band.filter,
                                 std::span<float>(&from_[std::size_t{1} * row * stride], filtered));
    }
    for (const kernels::SumStage& stage : std::span{band.stages}.first(band.stages.size() - 1)) {
      const int cells = kernels::padded_cells(bins * cells_per_bin, stage.extra_cells);
      kernels::cpu::sum_stage(stage, from_.data(), stride, cells, to_.data(),
                              kernels::stride_of(cells));
      stride = kernels::stride_of(cells);
      std::swap(from_, to_);
    }
    kernels::cpu::peak_stage(band.stages.back(), from_.data(), stride, first_cell, least_sigmas,
                             peaks.subspan(done, bins));
  }
}

std::unique_ptr<Screen> make_cpu_screen(const DriftGrid& grid) {
  return std::make_unique<CpuScreen>(grid);
}

}  // namespace multibeam::spectra
