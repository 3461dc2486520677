#pragma once

#include <cstdint>
#include <memory>
#include <string>

#include "kernels/cpu/buffer.h"
#include "kernels/portable.h"

struct fftwf_plan_s;

namespace multibeam::kernels::cpu {

enum class FftDirection : std::uint8_t { forward, inverse };

enum class FftEffort : std::uint8_t {
  estimate,  // plans at once
  // Times FFTW's algorithms the first time that a user asks for this shape, which takes as long as
  // some 5000 transforms and can halve their time. The choice is kept in $XDG_CACHE_HOME/multibeam.
  measure,
};

// `batch` transforms of `length` points each, one straight after another in memory.
struct FftShape {
  int length = 0;
  int batch = 1;
  FftDirection direction = FftDirection::forward;
  bool in_place = false;
  FftEffort effort = FftEffort::estimate;
  bool operator==(const FftShape&) const = default;
};

// An FFTW plan. Any thread may build one, and many may run the same one at once.
class Fft {
 public:
  explicit Fft(const FftShape& shape);

  // Neither direction scales. Both arrays are aligned to 16 bytes (a Buffer, at an even index), and
  // are the same array only if the shape says so. Otherwise `in` is left as it was.
  void run(const Complex* in, Complex* out) const;

  [[nodiscard]] const FftShape& shape() const { return shape_; }

 private:
  struct Destroy {
    void operator()(fftwf_plan_s* plan) const;
  };

  FftShape shape_;
  std::unique_ptr<fftwf_plan_s, Destroy> plan_;
};

// Such as "fftw-3.3.10-sse2-avx".
std::string fftw_version();

}  // namespace multibeam::kernels::cpu
