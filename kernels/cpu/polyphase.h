#pragma once

#include <cstdint>
#include <span>

#include "kernels/cpu/buffer.h"
#include "kernels/cpu/fft.h"
#include "kernels/device.h"

namespace multibeam::kernels::cpu {

// Runs a filter bank, a few output samples at a time so that they stay in the cache between the
// filter, the FFT and their scattering to the subbands.
class Polyphase final : public Channeliser {
 public:
  explicit Polyphase(const FilterBank& bank);

  void run(std::span<const Complex> input, std::int64_t output_samples,
           std::span<const int> subbands, std::span<Complex* const> outputs) override;

 private:
  int branches_;
  int decimation_;
  Buffer<float> taps_;  // [column of 4 branches][tap][branch][real, imaginary]
  Buffer<Complex> sums_;
  Buffer<Complex> spectra_;
  Fft fft_;
};

}  // namespace multibeam::kernels::cpu
