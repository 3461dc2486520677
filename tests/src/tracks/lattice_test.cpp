#include "src/tracks/lattice.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <random>

namespace multibeam::tracks {
namespace {

constexpr int lattice_rows = 16;
constexpr double lattice_channel_hz = 2.79;

class LatticeTest : public testing::TestWithParam<int> {
 protected:
  double between(double low, double high) {
    return std::uniform_real_distribution{low, high}(dice);
  }

  void add_strangers(int count, double steepest_slope) {
    while (count-- > 0) {
      tracks.push_back(
          {{between(0, 1e6), static_cast<float>(between(-1, 1) * steepest_slope)}, 30});
    }
  }

  int add_comb(double first, double spacing, int places, double share_seen, float width) {
    int seen = 0;
    for (int place = 0; place < places; ++place) {
      if (between(0, 1) > share_seen) continue;
      tracks.push_back({{first + place * spacing + between(-0.2, 0.2), 2, width}, 30});
      ++seen;
    }
    return seen;
  }

  std::vector<Lattice> find() {
    std::ranges::shuffle(tracks, dice);
    return find_lattices(tracks, lattice_rows, lattice_channel_hz);
  }

  std::mt19937 dice{static_cast<unsigned>(GetParam())};
  std::vector<SeenTrack> tracks;
};

TEST_P(LatticeTest, LinesAtRandomAreNoComb) {
  add_strangers(GetParam() % 2 == 0 ? 400 : 20'000, 0);
  EXPECT_EQ(find().size(), 0);
}

TEST_P(LatticeTest, FindsACombThatLacksMostOfItsTeeth) {
  const double spacing = between(20, 400);
  const int seen = add_comb(between(0, 1e5), spacing, 2000, between(0.2, 1), 0);
  add_strangers(1000, 5);
  const std::vector<Lattice> lattices = find();
  ASSERT_EQ(lattices.size(), 1);
  EXPECT_NEAR(lattices[0].spacing, spacing, 1e-3);
  EXPECT_NEAR(static_cast<double>(lattices[0].members.size()), seen, 10);
}

TEST_P(LatticeTest, TwoCombsAreNotOneOfAFractionOfTheirSpacing) {
  add_comb(1000, 360, 500, 0.7, 17);
  add_comb(1000 + 360.0 / (2 + GetParam() % 4) + 2, 360, 500, 0.7, 17);
  const std::vector<Lattice> lattices = find();
  EXPECT_EQ(lattices.size(), 2);
  for (const Lattice& lattice : lattices) EXPECT_NEAR(lattice.spacing, 360, 0.01);
}

INSTANTIATE_TEST_SUITE_P(Seeds, LatticeTest, testing::Range(0, 40));

}  // namespace
}  // namespace multibeam::tracks
