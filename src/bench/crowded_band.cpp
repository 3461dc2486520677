#include "src/bench/crowded_band.h"

#include <algorithm>
#include <cmath>

#include "kernels/noise.h"

namespace multibeam::bench {
namespace {

// Adds signals to one stretch of a band.
class Crowd {
 public:
  Crowd(simulate::Scene& scene, std::int64_t stretch, std::int64_t stretches)
      : signals_{scene.signals},
        power_{scene.power.value()},
        seed_{kernels::derive_seed(~scene.seed, stretch)},
        channel_hz_{std::abs(power_.info.channel_step_hz)},
        span_hz_{channel_hz_ * static_cast<double>(power_.info.channels) / stretches},
        low_hz_{span_hz_ * (static_cast<double>(stretch) - static_cast<double>(stretches) / 2)} {}

  void add_lines(double count_in_a_coarse_channel) {
    constexpr double channels_per_coarse = 1 << 20;
    const double count = count_in_a_coarse_channel * span_hz_ / channel_hz_ / channels_per_coarse;
    for (std::int64_t left = std::llround(std::ceil(count)); left > 0; --left) {
      signals_.push_back(any_line());
    }
  }

  // Of navigation satellites.
  void add_combs() {
    constexpr int combs = 3;
    constexpr double spacing_hz = 1000;
    constexpr double tooth_hz = 50;
    for (int comb = 0; comb < combs; ++comb) {
      signals_.push_back({.shape = simulate::Shape::comb,
                          .offset_hz = low_hz_ + between(0, spacing_hz),
                          .drift_hz_s = between(-0.8, -0.1),
                          .cn0_hz = tooth_hz * log_between(0.2, 2),
                          .count = static_cast<std::int64_t>(span_hz_ / spacing_hz),
                          .width_hz = tooth_hz,
                          .spacing_hz = spacing_hz});
    }
  }

  // Of satellite telephones.
  void add_bursts() {
    constexpr double spacing_hz = 41'667;
    constexpr double burst_hz = 30'000;
    constexpr double share_of_rows = 0.35;
    const double row_s = power_.info.row_s;
    for (int place = 0; place * spacing_hz + burst_hz <= span_hz_; ++place) {
      for (std::int64_t row = 0; row < power_.info.rows; ++row) {
        if (between(0, 1) >= share_of_rows) continue;
        signals_.push_back({.offset_hz = low_hz_ + place * spacing_hz + burst_hz / 2,
                            .cn0_hz = burst_hz * log_between(0.05, 20),
                            .start_s = static_cast<double>(row) * row_s,
                            .end_s = static_cast<double>(row + 1) * row_s,
                            .width_hz = burst_hz,
                            .profile = simulate::LineProfile::flat});
      }
    }
  }

 private:
  double between(double low, double high) {
    return std::lerp(low, high, kernels::random_share(seed_, draws_++));
  }

  double log_between(double low, double high) { return low * std::pow(high / low, between(0, 1)); }

  // The count of lines above a strength falls as its root.
  double any_sigmas() {
    constexpr double weakest = 12;
    constexpr double strongest = 3e5;
    return weakest / std::pow(between(std::sqrt(weakest / strongest), 1), 2);
  }

  // Steady, unless it wanders, is switched, is wide or drifts.
  simulate::Signal any_line() {
    const double duration_s = power_.info.duration_s();
    simulate::Signal line{.offset_hz = low_hz_ + between(0, span_hz_)};
    const double sort = between(0, 1);
    if (sort < 0.2) {
      line.wander_hz = log_between(2, 50);
      line.wander_s = between(0.3, 2) * duration_s;
    } else if (sort < 0.35) {
      line.shape = simulate::Shape::pulses;
      line.period_s = between(0.2, 1) * duration_s;
      line.width_s = between(0.2, 0.8) * line.period_s;
      line.time_s = between(0, line.period_s);
    } else if (sort < 0.5) {
      line.width_hz = log_between(10, 1000);
    } else if (sort < 0.65) {
      line.drift_hz_s = log_between(0.02, 4);
      if (between(0, 1) < 0.5) line.drift_hz_s *= -1;
    }
    // One over the sum of the squared shares of a line in its channels.
    const double channels = std::hypot(1.5, 1.5 * line.width_hz / channel_hz_,
                                       line.drift_hz_s * power_.info.row_s / channel_hz_);
    const double adds = power_.adds * static_cast<double>(power_.info.rows);
    line.cn0_hz = any_sigmas() * channel_hz_ * std::sqrt(channels / adds);
    return line;
  }

  std::vector<simulate::Signal>& signals_;
  const simulate::PowerScene& power_;
  std::uint64_t seed_;
  std::uint64_t draws_ = 0;
  double channel_hz_;
  double span_hz_;
  double low_hz_;  // from the band's middle
};

}  // namespace

simulate::Scene crowded(simulate::Scene scene) {
  const io::FilterbankInfo& info = scene.power.value().info;
  const std::int64_t stretches =
      8 * std::max<std::int64_t>(info.channels / info.channels_per_coarse / 8, 1);
  for (std::int64_t stretch = 0; stretch < stretches; ++stretch) {
    Crowd crowd{scene, stretch, stretches};
    if (stretch % 8 == 3) {
      crowd.add_combs();
    } else if (stretch % 8 == 7) {
      crowd.add_bursts();
    } else {
      crowd.add_lines(stretch % 2 == 0 ? 12 : 400);
    }
  }
  return scene;
}

}  // namespace multibeam::bench
