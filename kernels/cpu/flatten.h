#pragma once

#include <span>
#include <vector>

#include "kernels/cpu/buffer.h"
#include "kernels/cpu/fft.h"

namespace multibeam::kernels::cpu {

// Divides a chunk's spectrum by its smoothed amplitude, so that its bins have a mean power of 2.
// Bins with no power around them become zero.
class Flattener {
 public:
  // `fft` is one forward transform of a chunk, out of place. It serves both directions.
  Flattener(const Fft& fft, int boxcar);

  // The parts come out apart, as dechirp() takes them.
  void run(std::span<const Complex> chunk, float* real, float* imag);

 private:
  void sum_boxcars();

  const Fft& fft_;
  int size_;
  int boxcar_;
  Buffer<Complex> samples_, spectrum_;
  std::vector<double> power_;  // by frequency
  std::vector<double> sums_;   // of the boxcar that starts at each frequency
};

}  // namespace multibeam::kernels::cpu
