#include "src/spectra/screen.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <random>

#include "src/spectra/gpu_device.h"
#include "src/spectra/workspace.h"
#include "tests/src/spectra/devices.h"

namespace multibeam::spectra {
namespace {

using slab::cells_per_bin;
using slab::DriftBand;

// Appends the cell that a sum's first cell takes from each of its rows.
void follow_terms(const DriftBand& band, int stage, int sum, int offset, std::vector<int>& cells) {
  if (stage < 0) {
    ASSERT_EQ(sum, std::ssize(cells));
    cells.push_back(offset - band.reach_cells);
    return;
  }
  const slab::SumStage& sums = band.stages[stage];
  for (int term = sums.first_term[sum]; term < sums.first_term[sum + 1]; ++term) {
    follow_terms(band, stage - 1, sums.terms[term].row, offset + sums.terms[term].offset, cells);
  }
}

std::vector<int> path_of(const DriftBand& band, int slope) {
  std::vector<int> cells;
  follow_terms(band, static_cast<int>(band.stages.size()) - 1, slope, 0, cells);
  return cells;
}

TEST(DriftGrid, EveryPathTakesEachRowOnceAndStaysByItsLine) {
  for (const int rows : {1, 2, 3, 16, 17, 59, 107, 300}) {
    for (const DriftBand& band : slab::drift_bands(rows, 20, 4)) {
      double squares = 0;
      for (int slope = 0; slope < std::ssize(band.slopes); ++slope) {
        const std::vector<int> path = path_of(band, slope);
        ASSERT_EQ(std::ssize(path), rows);
        for (int row = 0; row < rows; ++row) {
          const double channels = band.slopes[slope] * (row - (rows - 1) / 2.0);
          squares += std::pow(path[row] - channels / band.filter.cell_channels(), 2);
          ASSERT_LE(std::abs(path[row]), band.reach_cells);
        }
      }
      // Each stage rounds once, with a variance of 1/12, and its slopes add under half as much.
      EXPECT_LT(squares / rows / band.slopes.size(), band.stages.size() / 8.0) << rows;
    }
  }
}

TEST(DriftGrid, SteepSlopesAndWideLinesCostLittle) {
  const auto additions = [](double steepest_slope, int top_level) {
    double total = 0;
    for (const DriftBand& band : slab::drift_bands(16, steepest_slope, top_level)) {
      total += static_cast<double>(band.stages[0].terms.size()) / band.filter.cell_channels();
    }
    return total;
  };
  EXPECT_LT(additions(1000, 12), 1.5 * additions(4.5, 0));
}

class ScreenTest : public OnEachDevice {
 protected:
  // A ramp of noise that is the sum of `adds` powers.
  void fill(int row_count, int channel_count, double adds) {
    rows = row_count;
    channels = channel_count;
    noise = {1e10 / std::sqrt(adds), 1 / std::sqrt(adds), 2 / std::sqrt(adds)};
    std::mt19937 dice{7};
    std::gamma_distribution<double> draw{adds, 1 / adds};
    power.resize(static_cast<std::size_t>(rows) * channels);
    for (std::size_t at = 0; at < power.size(); ++at) {
      power[at] = static_cast<float>(level_at(static_cast<double>(at % channels)) * draw(dice));
    }
  }

  [[nodiscard]] double level_at(double channel) const { return 1e10 * (1 + channel / 8192); }

  // Every bin's peak, however low.
  std::vector<Peak> screen(double steepest_slope, int top_level) {
    const bool on_gpu = GetParam() == "gpu";
    const auto device = on_gpu ? make_gpu_device(0) : slab::make_cpu_device();
    const SlabShape shape{rows, channels + 100, steepest_slope, top_level};
    bands = slab::drift_bands(rows, steepest_slope, top_level);
    std::byte* memory = device->reserve(Workspace{shape, bands, on_gpu, device::Arena{}}.bytes);
    Workspace work{shape, bands, on_gpu, device::Arena{memory}};
    work.screen.put_tables(*device);
    work.pyramid.start(*device, {0, channels, 0, rows}, 0);
    const slab::Levels& levels = work.pyramid.levels();
    for (int row = 0; row < rows; ++row) {
      device->write_rows({levels.at[0].row(row), 1, channels, levels.at[0].stride},
                         [&](std::span<float> out, std::int64_t /*stride*/) {
                           std::copy_n(&power[std::size_t{1} * row * channels], channels,
                                       out.begin());
                         });
    }
    work.pyramid.build(*device, noise);
    copies.clear();
    CellsOfLevels cells;
    for (const slab::Level& level : std::span{levels.at}.first(top_level + 1)) {
      const std::size_t count = std::size_t{1} * rows * level.stride;
      copies.push_back({level, device->get(level.power, count),
                        device->get(level.noise, count / slab::lane_count)});
      cells.push_back({{0, level.cells}});
    }
    work.screen.start(*device, levels, {0, channels}, {.sigmas = 0.01});
    return work.screen.run(*device, levels, cells).peaks;
  }

  [[nodiscard]] slab::NoiseLine line_at(int level, int row, int cell) const {
    const Copy& copy = copies[level];
    return copy.noise[(row * copy.level.stride + cell) / slab::lane_count];
  }

  [[nodiscard]] float power_at(int level, int row, int cell) const {
    return copies[level].power[row * copies[level].level.stride + cell];
  }

  [[nodiscard]] double sigmas_at(int level, int row, int cell) const {
    if (cell < 0 || cell >= copies[level].level.cells) return 0;
    const slab::NoiseLine line = line_at(level, row, cell);
    const double excess = double{power_at(level, row, cell)} - line.level -
                          double{line.rise} * (cell % slab::lane_count);
    return std::isfinite(excess) ? excess * line.per_sigma : 0;
  }

  // With a deviation of 1.
  [[nodiscard]] double cell_at(const slab::CellFilter& filter, int row, int cell) const {
    const int first = filter.taps == 0 ? cell >> 1 : cell;
    const int count = filter.taps == 0 ? 1 + (cell & 1) : filter.taps;
    double sum = 0;
    for (int at = 0; at < count; ++at) sum += sigmas_at(filter.halvings, row, first + at);
    return sum / std::sqrt(count);
  }

  [[nodiscard]] double highest_in(const DriftBand& band, int first_cell) const {
    const int first = first_cell - band.reach_cells;
    const int width = cells_per_bin + 2 * band.reach_cells;
    std::vector<double> cells(static_cast<std::size_t>(rows) * width);
    for (int at = 0; at < std::ssize(cells); ++at) {
      cells[at] = cell_at(band.filter, at / width, first + at % width);
    }
    double highest = 0;
    for (int slope = 0; slope < std::ssize(band.slopes); ++slope) {
      std::array<double, cells_per_bin> sums{};
      const std::vector<int> path = path_of(band, slope);
      for (int row = 0; row < rows; ++row) {
        const double* from = &cells[row * width + band.reach_cells + path[row]];
        for (double& sum : sums) sum += *from++;
      }
      highest = std::max(highest, std::ranges::max(sums));
    }
    return highest / std::sqrt(rows);
  }

  // Of a level, on the host.
  struct Copy {
    slab::Level level;
    std::vector<float> power;
    std::vector<slab::NoiseLine> noise;
  };

  int rows = 0;
  int channels = 0;
  NoiseKind noise;
  std::vector<float> power;
  std::vector<DriftBand> bands;
  std::vector<Copy> copies;
};

TEST_P(ScreenTest, GivesEachBinsHighestSum) {
  for (const int row_count : {1, 16, 37, 270}) {
    fill(row_count, 1499, 10);
    power[700] = std::numeric_limits<float>::quiet_NaN();
    const std::vector<Peak> peaks = screen(rows > 100 ? 0.1 : 12, 3);
    for (const DriftBand& band : bands) {
      const int bins = static_cast<int>(channels / band.filter.cell_channels()) / cells_per_bin;
      for (const int bin : {0, bins / 2, bins}) {
        const int first_cell = bin * cells_per_bin - band.reach_cells % cells_per_bin;
        const double highest = highest_in(band, first_cell);
        const auto is_it = [&](const Peak& peak) {
          const double channel = peak.seed.track.channel;
          // Sums of up to 270 float32 values.
          return peak.seed.level == band.filter.halvings && std::abs(peak.sum - highest) < 1e-4 &&
                 channel >= band.filter.channel_of(first_cell) &&
                 channel < band.filter.channel_of(first_cell + cells_per_bin);
        };
        EXPECT_TRUE(std::ranges::any_of(peaks, is_it))
            << rows << " rows, band " << &band - bands.data() << ", bin " << bin;
      }
    }
  }
}

TEST_P(ScreenTest, EachLevelHasTheMeansOfTheOneBefore) {
  fill(2, 1001, 102);
  power[10] = power[11] = power[12] = std::numeric_limits<float>::quiet_NaN();
  screen(1, 3);
  EXPECT_EQ(power_at(1, 0, 0), (power[0] + power[1]) / 2);
  EXPECT_FLOAT_EQ(power_at(2, 1, 3), (power[1013] + power[1014] + power[1015] + power[1016]) / 4);
  EXPECT_TRUE(std::isnan(power_at(1, 0, 5)));
  EXPECT_NEAR(2 * power_at(1, 0, 6) - power[13], level_at(12), 0.02 * level_at(12));
  EXPECT_EQ(copies[3].level.cells, 126);
}

TEST_P(ScreenTest, MeasuresSlopingNoiseBesideStrongLines) {
  for (const double adds : {1, 102}) {
    fill(100, 2048, adds);
    for (int row = 0; row < rows; ++row) {
      for (const int channel : {1300, 1301, 1420}) power[row * channels + channel] *= 1e5F;
    }
    screen(0, 0);
    for (const int middle : {512, 1536}) {
      double level = 0;
      double rise = 0;
      double sigma = 0;
      for (int row = 0; row < rows; ++row) {
        const slab::NoiseLine line = line_at(0, row, middle);
        level += line.level / rows;
        rise += line.rise * 1024 / rows;
        sigma += 1 / line.per_sigma / rows;
      }
      // 100,000 pixels give the level to 0.003 of a pixel's sigma, and the rise to 0.011.
      const double true_sigma = level_at(middle) / std::sqrt(adds);
      EXPECT_NEAR(level, level_at(middle), 0.015 * true_sigma);
      EXPECT_NEAR(rise, level_at(1024) - level_at(0), 0.05 * true_sigma);
      EXPECT_NEAR(sigma, true_sigma, 0.025 * true_sigma);
    }
  }
}

TEST_P(ScreenTest, FindsNoNoiseInConstantPower) {
  fill(4, 1000, 1);
  std::fill_n(power.begin(), 1000, 0.0F);
  std::fill(power.begin() + 1000, power.end(), 3.7F);
  EXPECT_EQ(screen(3, 1).size(), 0);
  for (int row = 0; row < rows; ++row) EXPECT_EQ(line_at(0, row, 500).per_sigma, 0);
}

INSTANTIATE_TEST_SUITE_P(, ScreenTest, testing::Values("cpu", "gpu"), device_name);

}  // namespace
}  // namespace multibeam::spectra
