#pragma once

#include <cstdint>
#include <vector>

namespace multibeam::kernels {

// A polyphase filter bank that oversamples by 4/3. With M branches, decimation D = 3M/4 and input
// x, sample n of subband k (centred k/M of the input's rate above zero; k may be negative) is
//
//   y[k][n] = i^(k·n) · Σ(m < M) exp(-2πi·k·m/M) · Σ(p < taps_per_branch) h[pM+m] · x[nD+pM+m]
//
// so it is centred on x[nD + lead_samples()]. A tone at a subband's centre keeps its amplitude.
class FilterBank {
 public:
  static constexpr int taps_per_branch = 24;
  // Shares of a subband's sample rate, either side of its centre.
  static constexpr double owned_share = 0.375;  // half-way to the next subband
  static constexpr double flat_share = 0.43;    // the gain is within 1 dB, and aliases 85 dB down

  // `branches` is a multiple of 4.
  explicit FilterBank(int branches);

  [[nodiscard]] int branches() const { return branches_; }
  [[nodiscard]] int decimation() const { return branches_ / 4 * 3; }
  [[nodiscard]] const std::vector<float>& taps() const { return taps_; }  // h
  [[nodiscard]] std::int64_t lead_samples() const { return std::ssize(taps_) / 2; }
  [[nodiscard]] std::int64_t input_samples(std::int64_t output_samples) const {
    return (output_samples - 1) * decimation() + std::ssize(taps_);
  }

 private:
  int branches_;
  std::vector<float> taps_;
};

}  // namespace multibeam::kernels
