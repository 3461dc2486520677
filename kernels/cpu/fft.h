#pragma once

#include <cstdint>
#include <memory>

#include "kernels/cpu/buffer.h"
#include "kernels/portable.h"

namespace multibeam::kernels::cpu {

enum class FftDirection : std::uint8_t { forward, inverse };

// `batch` transforms of `length` points each, one straight after another in memory.
struct FftShape {
  int length = 0;
  int batch = 1;
  FftDirection direction = FftDirection::forward;
  bool in_place = false;
  bool operator==(const FftShape&) const = default;
};

// A transform of any length. One with a prime factor over 7 takes about six times as long. Nothing
// is timed or stored to plan it, so it rounds alike in every run, and many threads may run it.
class Fft {
 public:
  explicit Fft(const FftShape& shape);

  // Neither direction scales. The arrays are the same only if the shape says so. Otherwise `in` is
  // left as it was.
  void run(const Complex* in, Complex* out) const;

  [[nodiscard]] const FftShape& shape() const { return shape_; }

 private:
  class Method;

  FftShape shape_;
  std::shared_ptr<const Method> method_;
};

}  // namespace multibeam::kernels::cpu
