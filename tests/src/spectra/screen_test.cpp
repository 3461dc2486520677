#include "src/spectra/screen.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <random>

#include "tests/src/spectra/devices.h"

namespace multibeam::spectra {
namespace {

using kernels::cells_per_bin;
using kernels::DriftBand;

// Appends the cell that a sum's first cell takes from each of its rows.
void follow_terms(const DriftBand& band, int stage, int sum, int offset, std::vector<int>& cells) {
  if (stage < 0) {
    ASSERT_EQ(sum, std::ssize(cells));
    cells.push_back(offset - band.reach_cells);
    return;
  }
  const kernels::SumStage& sums = band.stages[stage];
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
    for (const DriftBand& band : kernels::drift_bands(rows, 20)) {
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

TEST(DriftGrid, SteepSlopesCostLittle) {
  const auto additions = [](double steepest_slope) {
    double total = 0;
    for (const DriftBand& band : kernels::drift_bands(16, steepest_slope)) {
      total += static_cast<double>(band.stages[0].terms.size()) / band.filter.cell_channels();
    }
    return total;
  };
  EXPECT_LT(additions(1000), 1.3 * additions(4.5));
}

class ScreenTest : public OnEachDevice {
 protected:
  static constexpr int block_channels = 256;

  // A ramp of noise that is the sum of `adds` powers.
  void fill(int row_count, int channel_count, double adds) {
    rows = row_count;
    channels = channel_count;
    std::mt19937 dice{7};
    std::gamma_distribution<double> noise{adds, 1 / adds};
    power.resize(static_cast<std::size_t>(rows) * channels);
    for (std::size_t at = 0; at < power.size(); ++at) {
      power[at] = static_cast<float>(level_at(static_cast<double>(at % channels)) * noise(dice));
    }
  }

  [[nodiscard]] double level_at(double channel) const { return 1e10 * (1 + channel / channels); }

  Screened run(const DriftGrid& grid) {
    const auto screen = GetParam() == "cpu" ? make_cpu_screen(grid) : make_gpu_screen(grid, 0);
    const std::span<float> room = screen->room_for(channels + 100).first(power.size());
    std::ranges::copy(power, room.begin());
    Pixels pixels{room, rows, block_channels};
    device::Profile profile;
    return screen->run(pixels, 0, profile);
  }

  [[nodiscard]] double sigmas_at(const Screened& screened, int row, int channel) const {
    if (channel < 0 || channel >= channels) return 0;
    const int block = channel / block_channels;
    const int first = block * block_channels;
    const double place = (channel - first + 0.5) / std::min(block_channels, channels - first) - 0.5;
    const kernels::NoiseLine& line = screened.noise[block * rows + row];
    const double excess = power[row * channels + channel] - line.level - line.rise * place;
    return std::isfinite(excess) ? excess * line.per_sigma : 0;
  }

  // With a deviation of 1.
  [[nodiscard]] double cell_at(const Screened& screened, const kernels::CellFilter& filter, int row,
                               int cell) const {
    const int first = filter.taps == 0 ? cell >> 1 : cell * (1 << filter.halvings);
    const int count = filter.taps == 0 ? 1 + (cell & 1) : filter.taps << filter.halvings;
    double sum = 0;
    for (int at = 0; at < count; ++at) sum += sigmas_at(screened, row, first + at);
    return sum / std::sqrt(count);
  }

  [[nodiscard]] double highest_in(const Screened& screened, const DriftBand& band, int bin) const {
    const int first = bin * cells_per_bin - band.reach_cells;
    const int width = cells_per_bin + 2 * band.reach_cells;
    std::vector<double> cells(static_cast<std::size_t>(rows) * width);
    for (int at = 0; at < std::ssize(cells); ++at) {
      cells[at] = cell_at(screened, band.filter, at / width, first + at % width);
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

  int rows = 0;
  int channels = 0;
  std::vector<float> power;
};

TEST_P(ScreenTest, GivesEachBinsHighestSum) {
  for (const int row_count : {1, 16, 37, 270}) {
    fill(row_count, 1499, 10);
    power[700] = std::numeric_limits<float>::quiet_NaN();
    power[3] = std::numeric_limits<float>::infinity();
    const DriftGrid grid{rows, rows > 100 ? 0.1 : 12};
    const Screened screened = run(grid);
    ASSERT_EQ(screened.highest.size(), grid.bands.size());
    for (std::size_t band = 0; band < grid.bands.size(); ++band) {
      const auto bins = static_cast<int>(screened.highest[band].size());
      ASSERT_EQ(bins, grid.bands[band].filter.bins(channels));
      for (const int bin : {0, bins / 2, bins - 1}) {
        // Sums of up to 270 float32 values.
        EXPECT_NEAR(screened.highest[band][bin], highest_in(screened, grid.bands[band], bin), 1e-4)
            << rows << " rows, band " << band << ", bin " << bin;
      }
    }
  }
}

TEST_P(ScreenTest, MeasuresSlopingNoiseBesideStrongLines) {
  for (const double adds : {1, 102}) {
    fill(400, 2 * block_channels, adds);
    for (int row = 0; row < rows; ++row) {
      for (const int channel : {300, 301, 420}) power[row * channels + channel] *= 1e5F;
    }
    const Screened screened = run({rows, 0});
    for (const int block : {0, 1}) {
      double level = 0;
      double rise = 0;
      double sigma = 0;
      for (const kernels::NoiseLine& line : std::span{screened.noise}.subspan(block * rows, rows)) {
        level += line.level / rows;
        rise += line.rise / rows;
        sigma += 1 / line.per_sigma / rows;
      }
      // 100,000 pixels give the level to 0.003 of a pixel's sigma, and the rise to 0.011.
      const double true_level = level_at((block + 0.5) * block_channels - 0.5);
      const double true_sigma = true_level / std::sqrt(adds);
      EXPECT_NEAR(level, true_level, 0.015 * true_sigma);
      EXPECT_NEAR(rise, level_at(block_channels) - level_at(0), 0.05 * true_sigma);
      EXPECT_NEAR(sigma, true_sigma, 0.025 * true_sigma);
    }
  }
}

TEST_P(ScreenTest, FindsNoNoiseInConstantPower) {
  fill(4, 1000, 1);
  std::fill_n(power.begin(), 1000, 0.0F);
  std::fill(power.begin() + 1000, power.end(), 3.7F);
  const Screened screened = run({rows, 3});
  for (const kernels::NoiseLine& line : screened.noise) EXPECT_EQ(line.per_sigma, 0);
  for (const std::vector<float>& band : screened.highest) EXPECT_EQ(std::ranges::max(band), 0);
}

INSTANTIATE_TEST_SUITE_P(, ScreenTest, testing::Values("cpu", "gpu"), device_name);

}  // namespace
}  // namespace multibeam::spectra
