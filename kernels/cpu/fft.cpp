#include "kernels/cpu/fft.h"

#include <algorithm>
#include <bit>
#include <numbers>
#include <stdexcept>
#include <vector>

#include "kernels/cpu/fft_loops.h"

namespace multibeam::kernels::cpu {
namespace {

int length_to_run(int length) {
  if (FftTables::takes(length)) return length;
  return static_cast<int>(std::bit_ceil(2 * static_cast<unsigned>(length) - 1));
}

}  // namespace

// A length that the tables do not take is a convolution with a chirp (Bluestein, 1970), and that
// is made with transforms of a power of two.
class Fft::Method {
 public:
  explicit Method(const FftShape& shape)
      : inverse_{shape.direction == FftDirection::inverse},
        size_{length_to_run(shape.length)},
        tables_{size_, loops_.lanes} {
    if (size_ == shape.length) return;
    chirp_spectrum_.resize(size_);
    for (std::int64_t n = 0; n < shape.length; ++n) {
      const auto phase = static_cast<double>(n * n % (2 * std::int64_t{shape.length}));
      const Complex turn{std::polar(1.0, std::numbers::pi * phase / shape.length)};
      chirp_.push_back(inverse_ ? turn : std::conj(turn));
      chirp_spectrum_[n] = chirp_spectrum_[(size_ - n) % size_] =
          std::conj(chirp_.back()) / static_cast<float>(size_);
    }
    transform(false, chirp_spectrum_.data(), chirp_spectrum_.data());
  }

  void run(const Complex* in, Complex* out) const {
    if (chirp_.empty()) return transform(inverse_, in, out);
    std::vector<Complex> padded(size_);
    std::transform(chirp_.begin(), chirp_.end(), in, padded.begin(), std::multiplies{});
    transform(false, padded.data(), padded.data());
    std::ranges::transform(padded, chirp_spectrum_, padded.begin(), std::multiplies{});
    transform(true, padded.data(), padded.data());
    std::ranges::transform(chirp_, padded, out, std::multiplies{});
  }

 private:
  void transform(bool inverse, const Complex* in, Complex* out) const {
    thread_local Buffer<float> work;
    work.reserve(2 * static_cast<std::size_t>(size_));
    loops_.transform(tables_, inverse, in, out, work.data());
  }

  bool inverse_;
  int size_;
  FftLoops loops_ = best_fft_loops();
  FftTables tables_;
  std::vector<Complex> chirp_, chirp_spectrum_;
};

Fft::Fft(const FftShape& shape) : shape_{shape} {
  constexpr int longest = 1 << 28;
  if (shape.length < 1 || shape.length > longest || shape.batch < 1) {
    throw std::invalid_argument{"fft: an empty shape, or over 2^28 points"};
  }
  method_ = std::make_shared<const Method>(shape);
}

void Fft::run(const Complex* in, Complex* out) const {
  if ((in == out) != shape_.in_place) {
    throw std::invalid_argument{"fft: the arrays are not laid out as planned"};
  }
  for (int done = 0; done < shape_.batch; ++done, in += shape_.length, out += shape_.length) {
    method_->run(in, out);
  }
}

}  // namespace multibeam::kernels::cpu
