#pragma once

#include <memory>
#include <string>

#include "kernels/portable.h"

namespace multibeam::bench {

// FFTW, the yardstick of the CPU's transforms. It is under the GPL, so the program does not link
// it: a benchmark loads the machine's own copy. Use it from one thread at a time, but for run().
class FftwPlan {
 public:
  // Such as "fftw-3.3.10-sse2-avx". Empty if it is not installed.
  static std::string version();

  // FFTW at its best: it times its algorithms, and works in place where a spectrum and a copy of it
  // would not share the second cache. Throws io::InputError if it is not installed.
  FftwPlan(int length, int batch);

  // Both arrays are Buffers of the batch's size. Returns the one that holds the spectra.
  kernels::Complex* run(kernels::Complex* samples, kernels::Complex* spare) const;

 private:
  bool in_place_;
  std::shared_ptr<void> plan_;
};

}  // namespace multibeam::bench
