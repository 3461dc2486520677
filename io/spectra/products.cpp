#include "io/spectra/products.h"

#include <algorithm>
#include <cmath>
#include <vector>

#include "io/error.h"

namespace multibeam::io {
namespace {

constexpr std::int64_t widest_sample = 1 << 11;

// From all over the file, since a part may be blank or full of interference.
std::vector<float> sample_of(const StoredFilterbank& stored, int if_index) {
  constexpr std::int64_t places = 8, pixels_at_each = 2 * widest_sample;
  const FilterbankInfo& info = stored.info;
  const std::int64_t channels = std::min(info.channels, widest_sample);
  const std::int64_t rows = std::min(info.rows, pixels_at_each / channels);
  std::vector<float> pixels(places * rows * channels);
  for (std::int64_t place = 0; place < places; ++place) {
    const auto start = [&](std::int64_t room) { return room * (2 * place + 1) / (2 * places); };
    const Slab slab{start(info.channels - channels), channels, start(info.rows - rows), rows};
    float* const out = &pixels[place * rows * channels];
    try {
      stored.read(if_index, slab, out, channels);
    } catch (const InputError&) {
      std::fill_n(out, rows * channels, NAN);  // a damaged part must not cost the whole file
    }
  }
  return pixels;
}

}  // namespace

// A polarisation's noise is in proportion to its power. Stokes Q has all the noise of I, even where
// unequal gains keep it positive.
float second_if_weight(const StoredFilterbank& stored) {
  if (stored.info.ifs < 2) return 0;
  const std::vector<float> first = sample_of(stored, 0);
  const std::vector<float> second = sample_of(stored, 1);
  if (std::ranges::any_of(second, [](float power) { return power < 0; })) return 0;
  // A channel is compared with its next row if there is one, so that the passband is no noise.
  const std::size_t next = stored.info.rows > 1 ? std::min(stored.info.channels, widest_sample) : 1;
  std::vector<double> ratios;
  double first_noise = 0;
  double second_noise = 0;
  for (std::size_t i = 0; i + next < first.size(); ++i) {
    if (i / next % 2 == 1) continue;
    const double first_sum = first[i] + first[i + next];
    const double second_sum = second[i] + second[i + next];
    if (!(first_sum > 0 && second_sum > 0 && std::isfinite(first_sum + second_sum))) continue;
    ratios.push_back(second_sum / first_sum);
    first_noise += std::abs(first[i] - first[i + next]) / first_sum;
    second_noise += std::abs(second[i] - second[i + next]) / second_sum;
  }
  // Only a polarisation can have power where the first IF has none.
  if (ratios.empty())
    return std::ranges::any_of(second, [](float power) { return power > 0; }) ? 1 : 0;
  const auto middle = ratios.begin() + std::ssize(ratios) / 2;
  std::ranges::nth_element(ratios, middle);
  const double ratio = *middle;
  if (ratio < 0.9 && second_noise > first_noise / std::sqrt(ratio)) return 0;
  // Otherwise the stronger polarisation's noise would hide a signal in the weaker.
  return ratio > 0.5 && ratio < 2 ? 1 : static_cast<float>(1 / ratio);
}

}  // namespace multibeam::io
