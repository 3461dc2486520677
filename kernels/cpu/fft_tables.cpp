#include "kernels/cpu/fft_tables.h"

#include <numbers>

namespace multibeam::kernels::cpu {
namespace {

Complex root_of_unity(std::int64_t power, std::int64_t order) {
  return Complex{std::polar(
      1.0, -2 * std::numbers::pi * static_cast<double>(power) / static_cast<double>(order))};
}

// Vectors of two lanes are no faster than plain numbers.
int width_for(int length, int lanes) {
  int width = lanes;
  while (length % width != 0 || length / width < width) width /= 2;
  return width == 2 ? 1 : width;
}

// A power of two from 4 on ends with a radix of 4 or 8.
std::vector<int> radices_of(int size) {
  std::vector<int> radices;
  for (const int odd : {7, 5, 3}) {
    for (; size % odd == 0; size /= odd) radices.push_back(odd);
  }
  while (size > 1) {
    const int radix = size == 16 ? 4 : std::min(size, 8);
    radices.push_back(radix);
    size /= radix;
  }
  return radices;
}

// Vector v holds, in lane l, the root to the power of l · step_of(v).
template <class StepOf>
Buffer<float> twiddle_vectors(int count, int width, int length, const StepOf& step_of) {
  Buffer<float> vectors{std::size_t{2} * count * width};
  float* next = vectors.data();
  for (int vector = 0; vector < count; ++vector, next += std::ptrdiff_t{2} * width) {
    for (int lane = 0; lane < width; ++lane) {
      const Complex root = root_of_unity(std::int64_t{lane} * step_of(vector), length);
      next[lane] = root.real();
      next[width + lane] = root.imag();
    }
  }
  return vectors;
}

}  // namespace

bool FftTables::takes(int length) {
  for (const int factor : {2, 3, 5, 7}) {
    while (length % factor == 0) length /= factor;
  }
  return length == 1;
}

FftTables::FftTables(int length, int lanes)
    : width{width_for(length, lanes)},
      columns{length / width},
      tiles{(columns + width - 1) / width},
      row_twiddles{twiddle_vectors(width, width, length, [](int row) { return row; })},
      tile_twiddles{
          twiddle_vectors(tiles, width, length, [this](int tile) { return first_column(tile); })},
      places{0} {
  int span = 1;
  for (const int radix : radices_of(columns)) {
    Stage& stage = stages.emplace_back(Stage{radix, span});
    std::vector<std::int32_t> joined;
    for (int place = 0; place < span; ++place) {
      for (int part = 0; part < radix; ++part) {
        joined.push_back(places[place] + part * span);
        if (part > 0) stage.twiddles.push_back(root_of_unity(place * part, span * radix));
      }
    }
    for (int power = 0; power < radix; ++power) stage.roots.push_back(root_of_unity(power, radix));
    places = std::move(joined);
    span *= radix;
  }
}

}  // namespace multibeam::kernels::cpu
