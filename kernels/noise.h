#pragma once

#include <cstdint>
#include <span>

#include "kernels/portable.h"

// Seeded noise in which any position can be had without those before it. It is the same on every
// machine, and however a run of it is cut into calls.
namespace multibeam::kernels {

// Word `position` of the SplitMix64 sequence that starts at `seed`.
constexpr std::uint64_t random_word(std::uint64_t seed, std::uint64_t position) {
  std::uint64_t word = seed + (position + 1) * 0x9E3779B97F4A7C15U;
  word = (word ^ (word >> 30)) * 0xBF58476D1CE4E5B9U;
  word = (word ^ (word >> 27)) * 0x94D049BB133111EBU;
  return word ^ (word >> 31);
}

// An unrelated seed for each list of labels, such as a beam, a channel and a block.
template <class... Labels>
constexpr std::uint64_t derive_seed(std::uint64_t seed, Labels... labels) {
  seed = random_word(seed, 0);
  ((seed = random_word(seed, static_cast<std::uint64_t>(labels))), ...);
  return seed;
}

// Uniform in [0, 1).
constexpr double random_share(std::uint64_t seed, std::uint64_t position) {
  return static_cast<double>(random_word(seed, position) >> 11) * 0x1p-53;
}

// Complex Gaussian noise of mean power rms², from position `first` of the seed's sequence on.
void fill_noise(std::uint64_t seed, std::int64_t first, float rms, std::span<Complex> out);

}  // namespace multibeam::kernels
