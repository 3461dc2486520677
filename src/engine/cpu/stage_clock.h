#pragma once

#include <array>
#include <chrono>
#include <cstdint>

#include "src/device/profile.h"

namespace multibeam::engine::cpu {

enum class Stage : std::uint8_t {
  flatten,
  fused,
  chirp,
  fft,
  power,
  spike,
  autocorr,
  gaussian,
  triplet,
  pulse,
  carrier,
  follow_up,
};

// One thread's time in each stage. It does not read the clock unless it is enabled.
class StageClock {
 public:
  explicit StageClock(bool enabled) : enabled_{enabled} {}

  // Time up to now belongs to no stage.
  void restart() {
    if (enabled_) last_ = Clock::now();
  }

  // Time since the last lap or restart belongs to `stage`.
  void lap(Stage stage) {
    if (!enabled_) return;
    const Clock::time_point now = Clock::now();
    times_[static_cast<std::size_t>(stage)].seconds +=
        std::chrono::duration<double>(now - last_).count();
    last_ = now;
  }

  void count_call(Stage stage, double samples) {
    device::StageTime& time = times_[static_cast<std::size_t>(stage)];
    ++time.calls;
    time.samples += samples;
  }

  // Every stage, used or not, so that the order is the same for all threads.
  [[nodiscard]] device::Profile profile() const { return {{times_.begin(), times_.end()}}; }

 private:
  using Clock = std::chrono::steady_clock;

  bool enabled_;
  Clock::time_point last_;
  std::array<device::StageTime, 12> times_{{{"flatten"},
                                            {"chirp+fft+power+summax"},
                                            {"chirp"},
                                            {"fft"},
                                            {"power+summax"},
                                            {"spike"},
                                            {"autocorr"},
                                            {"gaussian"},
                                            {"triplet"},
                                            {"pulse"},
                                            {"carrier"},
                                            {"follow-up"}}};
};

}  // namespace multibeam::engine::cpu
