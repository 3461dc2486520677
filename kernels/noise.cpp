#include "kernels/noise.h"

#include <algorithm>
#include <array>
#include <cmath>

#include "kernels/series.h"

namespace multibeam::kernels {

// Box and Muller's method, one word a sample: 31 bits set the power, so it reaches 22 times its
// mean, and 32 the phase.
void fill_noise(std::uint64_t seed, std::int64_t first, float rms, std::span<Complex> out) {
  constexpr std::size_t batch = 64;
  std::array<std::int32_t, batch> power_bits{};
  std::array<std::int32_t, batch> phase_bits{};
  std::array<float, batch> real{};
  std::array<float, batch> imag{};
  for (std::size_t done = 0; done < out.size(); done += batch) {
    const std::size_t count = std::min(batch, out.size() - done);
    for (std::size_t i = 0; i < count; ++i) {
      const std::uint64_t word = random_word(seed, static_cast<std::uint64_t>(first) + done + i);
      power_bits[i] = static_cast<std::int32_t>(word >> 33);
      phase_bits[i] = static_cast<std::int32_t>(word);
    }
    for (std::size_t i = 0; i < batch; ++i) {
      const float share = (static_cast<float>(power_bits[i]) + 0.5F) * 0x1p-31F;
      const float radius = rms * std::sqrt(std::abs(series_log(share)));
      const float angle = static_cast<float>(phase_bits[i]) * (quarter_turn * 0x1p-31F);
      const auto side = static_cast<float>(1 - 2 * (phase_bits[i] & 1));
      real[i] = radius * side * series_sine(quarter_turn - std::abs(angle));
      imag[i] = radius * series_sine(angle);
    }
    for (std::size_t i = 0; i < count; ++i) out[done + i] = {real[i], imag[i]};
  }
}

}  // namespace multibeam::kernels
