#include <algorithm>
#include <array>

#include "kernels/cuda/dedrift.h"
#include "src/device/survey.h"
#include "src/spectra/screen.h"

namespace multibeam::spectra {
namespace {

namespace gpu = kernels::gpu;
using kernels::cells_per_bin;

// The floats of each array on the card. They share one allocation, as each takes a millisecond.
struct Sizes {
  int tile_cells = 0;
  std::size_t power = 0;
  std::size_t halved = 0;
  std::size_t tile = 0;
  std::size_t bins = 0;
  std::size_t noise = 0;

  Sizes(const DriftGrid& grid, int channels) {
    constexpr std::int64_t most_tile_floats = 1 << 24;
    constexpr int shortest_block_channels = 32;
    tile_cells = kernels::padded_cells(channels, 0);
    while (tile_cells > cells_per_bin &&
           kernels::tile_floats(grid.bands, grid.rows, tile_cells) > most_tile_floats) {
      tile_cells = kernels::padded_cells(tile_cells / 2, 0);
    }
    const auto rows = static_cast<std::size_t>(grid.rows);
    power = rows * kernels::padded_cells(channels, 0);
    halved = power / 2;
    tile = kernels::tile_floats(grid.bands, grid.rows, tile_cells);
    for (const kernels::DriftBand& band : grid.bands) bins += band.filter.bins(channels);
    noise = rows * (channels / shortest_block_channels + 1) * sizeof(kernels::NoiseLine) /
            sizeof(float);
  }

  [[nodiscard]] std::size_t floats() const { return power + halved + 2 * tile + bins + noise; }
};

class GpuScreen final : public Screen {
 public:
  explicit GpuScreen(const DriftGrid& grid) : grid_{grid} {
    std::vector<std::int32_t> tables;
    std::vector<std::size_t> starts;
    for (const kernels::DriftBand& band : grid.bands) {
      for (const kernels::SumStage& stage : band.stages) {
        tables.resize((tables.size() + 1) / 2 * 2);  // a term is read as one pair
        starts.push_back(tables.size());
        for (const auto [row, offset] : stage.terms) tables.insert(tables.end(), {row, offset});
        std::ranges::copy(stage.first_term, std::back_inserter(tables));
      }
    }
    table_memory_.grow_to(tables.size());
    gpu::copy(tables.data(), tables.size(), table_memory_.data(), stream_);
    stream_.finish();
    auto start = starts.begin();
    for (const kernels::DriftBand& band : grid.bands) {
      std::vector<gpu::SumTables>& stages = tables_.emplace_back();
      for (const kernels::SumStage& stage : band.stages) {
        const std::int32_t* terms = table_memory_.data() + *start++;
        stages.push_back({terms + 2 * stage.terms.size(),
                          reinterpret_cast<const kernels::Term*>(terms), stage.sums()});
      }
    }
  }

  std::span<float> room_for(int channels) override {
    const Sizes sizes{grid_, channels};
    if (!sizes_ || sizes_->power < sizes.power) {
      sizes_ = sizes;
      host_.grow_to(sizes.power + sizes.bins + sizes.noise);
      memory_.grow_to(sizes.floats());
    }
    return {host_.data(), sizes_->power};
  }

  Screened run(Pixels& pixels, float /*least_sigmas*/, device::Profile& profile) override {
    const Sizes& sizes = sizes_.value();
    const std::size_t count = pixels.power().size();
    const std::size_t lines = static_cast<std::size_t>(pixels.blocks()) * pixels.rows();
    float* highest = memory_.data() + sizes.power + sizes.halved + 2 * sizes.tile;
    gpu::Rows groups{memory_.data(), pixels.rows(), pixels.channels(), pixels.channels()};
    float* spare = memory_.data() + sizes.power;

    marks_[0].record(stream_);
    gpu::copy(pixels.power().data(), count, groups.values, stream_);
    marks_[1].record(stream_);
    gpu::to_sigmas(groups, pixels.block_channels(),
                   reinterpret_cast<kernels::NoiseLine*>(highest + sizes.bins), stream_);
    marks_[2].record(stream_);
    std::size_t bins = 0;
    int halvings = 0;
    for (std::size_t band = 0; band < grid_.bands.size(); ++band) {
      const kernels::CellFilter& filter = grid_.bands[band].filter;
      for (; halvings < filter.halvings; ++halvings) {
        const int width = (groups.width + 1) / 2;
        const gpu::Rows halved{std::exchange(spare, groups.values), groups.count, width, width};
        gpu::halve_channels(std::exchange(groups, halved), halved, stream_);
      }
      const std::span<float> of_band(highest + bins, filter.bins(pixels.channels()));
      sum_band(band, groups, of_band);
      bins += of_band.size();
    }
    float* results = host_.data() + sizes.power;
    const std::size_t result_floats =
        sizes.bins + lines * sizeof(kernels::NoiseLine) / sizeof(float);
    gpu::copy(highest, result_floats, results, stream_);
    marks_[3].record(stream_);
    marks_[3].finish();

    constexpr std::array stages{"upload", "noise", "filter+sum"};
    for (std::size_t stage = 0; stage < stages.size(); ++stage) {
      profile.add({stages[stage], 1, marks_[stage + 1].seconds_since(marks_[stage]),
                   static_cast<double>(count)});
    }
    profile.uploaded_bytes += static_cast<std::int64_t>(count * sizeof(float));
    profile.downloaded_bytes += static_cast<std::int64_t>(result_floats * sizeof(float));

    const auto* noise = reinterpret_cast<const kernels::NoiseLine*>(results + sizes.bins);
    Screened screened{.noise = {noise, noise + lines}};
    for (const kernels::DriftBand& band : grid_.bands) {
      const float* first = std::exchange(results, results + band.filter.bins(pixels.channels()));
      screened.highest.emplace_back(first, static_cast<const float*>(results));
    }
    return screened;
  }

 private:
  void sum_band(std::size_t index, const gpu::Rows& groups, std::span<float> highest) {
    const Sizes& sizes = sizes_.value();
    const kernels::DriftBand& band = grid_.bands[index];
    const std::size_t tile_bins = sizes.tile_cells / cells_per_bin;
    for (std::size_t done = 0; done < highest.size(); done += tile_bins) {
      const std::size_t bins = std::min(tile_bins, highest.size() - done);
      float* tile = memory_.data() + sizes.power + sizes.halved;
      float* other_tile = tile + sizes.tile;
      const auto next_rows = [&](int count, int extra_cells) {
        const int cells =
            kernels::padded_cells(static_cast<int>(bins) * cells_per_bin, extra_cells);
        std::swap(tile, other_tile);
        return gpu::Rows{tile, count, cells, kernels::stride_of(cells)};
      };
      gpu::Rows from = next_rows(grid_.rows, 2 * band.reach_cells);
      gpu::filter_cells(groups, band.filter,
                        static_cast<int>(done) * cells_per_bin - band.reach_cells, from, stream_);
      for (std::size_t stage = 0; stage + 1 < band.stages.size(); ++stage) {
        const gpu::Rows to = next_rows(band.stages[stage].sums(), band.stages[stage].extra_cells);
        gpu::sum_stage(tables_[index][stage], std::exchange(from, to), to, stream_);
      }
      gpu::peak_stage(tables_[index].back(), from, highest.subspan(done, bins), stream_);
    }
  }

  const DriftGrid& grid_;
  gpu::Stream stream_;
  // The thread sleeps on the last, and leaves its core to the others' reading.
  std::array<gpu::Event, 4> marks_{{{}, {}, {}, gpu::Event{cudaEventBlockingSync}}};
  gpu::DeviceBuffer<std::int32_t> table_memory_;
  std::vector<std::vector<gpu::SumTables>> tables_;  // [band][stage]
  std::optional<Sizes> sizes_;
  gpu::PinnedBuffer<float> host_;
  gpu::DeviceBuffer<float> memory_;
};

}  // namespace

std::unique_ptr<Screen> make_gpu_screen(const DriftGrid& grid, int gpu_index) {
  gpu::check(cudaSetDevice(gpu_index), "starting");
  return std::make_unique<GpuScreen>(grid);
}

std::int64_t gpu_screen_bytes(const DriftGrid& grid, int channels) {
  return static_cast<std::int64_t>(Sizes{grid, channels}.floats() * sizeof(float)) +
         grid.table_bytes();
}

}  // namespace multibeam::spectra
