#include "src/engine/plan.h"

#include <gmock/gmock.h>

#include <algorithm>
#include <cmath>
#include <limits>

#include "io/error.h"
#include "io/settings/presets.h"
#include "src/statistics/gamma.h"
#include "tests/support/properties.h"

namespace multibeam::engine {
namespace {

using testing::HasSubstr;
using testing::ThrowsMessage;

const BlockShape tracking{.samples = 1 << 20, .sample_rate_hz = 9765.625};

TEST(Plan, PresetsHaveAboutTheirStatedPasses) {
  io::Settings quick = io::preset("quick");
  EXPECT_NEAR(make_plan(quick, tracking).passes.size(), 160, 5);
  quick.step_widening = 3;
  EXPECT_NEAR(make_plan(quick, tracking).passes.size(), 60, 5);
  EXPECT_NEAR(make_plan(io::preset("full"), tracking).passes.size(), 34'000, 1000);
  EXPECT_NEAR(make_plan(io::preset("deep"), tracking).passes.size(), 146'000, 2000);
}

TEST(Plan, CarrierSlopesReachHalfWayToTheNextPass) {
  const auto steepest = [](const char* preset) {
    const auto rule = make_plan(io::preset(preset), tracking).lengths.back().carriers;
    return rule ? rule->steepest_slope_bins : -1;
  };
  EXPECT_EQ(steepest("quick"), 16);
  EXPECT_EQ(steepest("full"), 0);
}

TEST(Plan, SaysWhyAKindIsOff) {
  EXPECT_THAT(make_plan(io::preset("full"), tracking).notes,
              testing::ElementsAre(HasSubstr("gaussian search is off: the beam width")));
}

TEST(Plan, NoiseLimitsInvertTheGammaTail) {
  EXPECT_NEAR(statistics::noise_sum_limit(1, -20), 20, 1e-9);
  const double sum = statistics::noise_sum_limit(3, -20);
  EXPECT_NEAR(std::log(1 + sum + sum * sum / 2) - sum, -20, 1e-9);
  EXPECT_NEAR(statistics::log_chance_of_sum(3, sum), -20, 1e-9);
  EXPECT_NEAR(statistics::log_chance_of_sum(2, 5000), std::log(5001) - 5000, 1e-3);
}

TEST(Plan, RefusesWhatPassesALimit) {
  const auto refused = [](const char* words, const auto& change) {
    io::Settings settings = io::preset("full");
    BlockShape shape = tracking;
    change(settings, shape);
    EXPECT_THAT([&] { make_plan(settings, shape); },
                ThrowsMessage<io::InputError>(HasSubstr(words)));
  };
  using S = io::Settings;
  using B = BlockShape;
  refused("block of", [](S&, B& shape) { shape.samples = 2 * most_block_samples; });
  refused("block of", [](S&, B& shape) { shape.samples = 0; });
  refused("sample rate", [](S&, B& shape) { shape.sample_rate_hz = 0; });
  refused("does not divide", [](S&, B& shape) { shape.samples += 32768; });
  refused("power of two", [](S& settings, B&) { settings.fft_lengths = {4}; });
  refused("power of two", [](S& settings, B&) { settings.fft_lengths = {1000}; });
  refused("power of two", [](S& settings, B&) { settings.fft_lengths = {2 * longest_fft_length}; });
  refused("passes", [](S& settings, B&) { settings.chirp_resolution = 1e-9; });
  refused("passes", [](S& settings, B&) { settings.drift_ranges = {{.limit_hz_s = 1e300}}; });
  refused("lower pulse_max",
          [](S& settings, B& shape) { settings.pulse_max = shape.samples = most_block_samples; });
  refused("gauss_pot_length", [](S& settings, B&) { settings.gauss_pot_length = 1 << 20; });
  refused("nothing to search", [](S& settings, B&) { settings.kinds = {io::Kind::gaussian}; });
  refused("nothing to search", [](S& settings, B&) { settings.drift_ranges.clear(); });
}

double between(double low, double high) {
  return std::lerp(low, high, *rc::gen::resize(100, rc::gen::inRange(0, 1001)) / 1000.0);
}

int one_of(int low, int high) { return *rc::gen::resize(100, rc::gen::inRange(low, high + 1)); }

struct Inputs {
  io::Settings settings = io::preset("full");
  BlockShape shape;
};

Inputs any_inputs() {
  Inputs inputs;
  auto& [settings, shape] = inputs;
  const int longest = 1 << one_of(6, 12);
  settings.fft_lengths = {longest};
  for (int length = 8; length < longest; length *= 2) {
    if (one_of(0, 1) == 1) settings.fft_lengths.push_back(length);
  }
  settings.bsmooth_chunk_size = settings.bsmooth_boxcar_length = longest;
  settings.chirp_resolution = between(0.3, 3);
  settings.pulse_beams = between(0.5, 2);
  settings.pot_overlap_factor = between(0, 1);
  settings.pulse_max = 2000;
  settings.drift_ranges = {{.limit_hz_s = between(0, 2)}};
  shape = {.samples = longest * one_of(1, 80),
           .sample_rate_hz = between(500, 5000),
           .polarizations = one_of(1, 2),
           .angle_range_deg = one_of(0, 1) * between(0, 3),
           .beam_width_deg = between(0.02, 0.3),
           .rules = one_of(0, 1) == 1 ? io::seti_at_home_rules : io::PlanRules{}};
  return inputs;
}

void check_property(void (*property)(const Inputs&, const Plan&)) {
  test::expect_property([property] {
    const Inputs inputs = any_inputs();
    property(inputs, make_plan(inputs.settings, inputs.shape));
  });
}

TEST(PlanProperty, PassesAreDistinctAndInSearchOrder) {
  check_property([](const Inputs& /*inputs*/, const Plan& plan) {
    const auto position = [](const Pass& pass) {
      return std::tuple{std::abs(pass.drift_hz_s), pass.drift_hz_s < 0, pass.length_index};
    };
    RC_ASSERT(std::ranges::adjacent_find(plan.passes, std::greater_equal{}, position) ==
              plan.passes.end());
    std::size_t listed = 0;
    for (const LengthPlan& length : plan.lengths) {
      listed += length.passes.size();
      RC_ASSERT(std::ranges::all_of(length.passes, [&](std::uint32_t pass) {
        return &plan.length_of(pass) == &length && (length.pulses || !plan.passes[pass].pulses);
      }));
    }
    RC_ASSERT(listed == plan.passes.size());
  });
}

// Snapping to the common grid moves a rate by up to half a step.
TEST(PlanProperty, RatesAreSymmetricAndCoverTheRange) {
  check_property([](const Inputs& inputs, const Plan& plan) {
    for (const LengthPlan& length : plan.lengths) {
      std::vector<double> rates;
      rates.reserve(length.passes.size());
      for (const std::uint32_t pass : length.passes) rates.push_back(plan.passes[pass].drift_hz_s);
      std::ranges::sort(rates);
      const double step = length.drift_step_hz_s * (1 + 1e-9);
      RC_ASSERT(std::equal(rates.begin(), rates.end(), rates.rbegin(),
                           [](double one, double other) { return one == -other; }));
      RC_ASSERT(std::ranges::adjacent_find(rates, [&](double lower, double upper) {
                  return upper - lower > 2 * step;
                }) == rates.end());
      const double short_by = inputs.settings.drift_ranges.front().limit_hz_s - rates.back();
      RC_ASSERT(short_by <= (plan.shape.rules == io::seti_at_home_rules ? 1.5 : 1) * step);
      RC_ASSERT(short_by >= -step);
    }
  });
}

TEST(PlanProperty, AWiderDriftRangeKeepsEveryPass) {
  check_property([](const Inputs& inputs, const Plan& plan) {
    io::Settings wider = inputs.settings;
    wider.drift_ranges.push_back({.limit_hz_s = 2.5});
    const auto position = [](const Pass& pass) {
      return std::tuple{std::abs(pass.drift_hz_s), pass.drift_hz_s < 0, pass.length_index,
                        pass.pulses};
    };
    RC_ASSERT(std::ranges::includes(make_plan(wider, inputs.shape).passes, plan.passes, {},
                                    position, position));
  });
}

TEST(PlanProperty, WindowsCoverTheBlockAndFoldsStayInside) {
  check_property([](const Inputs& inputs, const Plan& plan) {
    for (const LengthPlan& length : plan.lengths) {
      if (!length.triplets && !length.pulses) continue;
      const kernels::Windows& windows = length.windows;
      int covered = 0;
      for (int window = 0; window < windows.count; ++window) {
        const int start = kernels::window_start(windows, window);
        RC_ASSERT(start >= 0 && start <= covered && start + windows.width > covered);
        covered = start + windows.width;
      }
      RC_ASSERT(covered == length.spectra);
      for (int adds = 3; length.pulses && adds <= 5; ++adds) {
        const int span = one_of(kernels::shortest_span(windows.width, adds) + 1,
                                kernels::longest_span(windows.width, adds));
        const int bins = kernels::fold_bins(span, adds);
        RC_ASSERT(kernels::fold_offset(span, adds, adds - 1) + bins <= windows.width);
        for (int halvings = 0; halvings < length.pulses->levels; ++halvings) {
          const int all_adds = adds << halvings;
          const double limit = length.fold_limits.at(
              kernels::fold_limit_index(*length.pulses, adds, bins, halvings));
          const double log_chance = statistics::log_chance_of_sum(all_adds, limit * all_adds) +
                                    std::log(bins >> halvings);
          RC_ASSERT(std::abs(log_chance + inputs.settings.pulse_thresh) < 1e-3);
        }
      }
    }
  });
}

}  // namespace
}  // namespace multibeam::engine
