#pragma once

#include <cstdint>
#include <functional>
#include <vector>

#include "src/engine/plan.h"

namespace multibeam::test {

// A block of noise of mean power 1, to which a test adds signals.
class TestBlock {
 public:
  TestBlock(const engine::BlockShape& shape, std::uint64_t seed);

  // In every polarisation. `amplitude` is a function of the time in seconds.
  void add_tone(double start_frequency_hz, double drift_hz_s,
                const std::function<double(double)>& amplitude);
  void add_tone(double start_frequency_hz, double drift_hz_s, double amplitude);
  void add_echo(std::size_t delay_samples, float strength);

  std::vector<std::complex<float>> samples;

 private:
  engine::BlockShape shape_;
};

}  // namespace multibeam::test
