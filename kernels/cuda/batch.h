#pragma once

// What the kernels of a search hand to each other. Every pointer leads to device memory.

#include <cuda_runtime_api.h>

#include <climits>
#include <cstddef>
#include <cstdint>

#include "kernels/chirp_phase.h"
#include "kernels/follow_up.h"
#include "kernels/hit.h"

namespace multibeam::kernels::gpu {

struct BatchPass {
  Turns chirp_factor;
  std::uint32_t pass;       // position in the search order
  std::uint32_t place = 0;  // and among the passes of its length
};

// Passes of one FFT length. A *series* is one polarisation at one of them.
struct Batch {
  const BatchPass* passes;
  int pass_count;
  int polarizations;
  int fft_length;
  int spectra;
  int first_bin;  // 1 if bin 0 is not searched
  // Small blocks are searched together. They lie end to end, and the passes repeat for each.
  unsigned earlier_passes = 0;
  unsigned passes_per_block = UINT_MAX;

  [[nodiscard]] MULTIBEAM_SHARED unsigned block_of(unsigned series) const {
    return (earlier_passes + series / polarizations) / passes_per_block;
  }
  [[nodiscard]] MULTIBEAM_SHARED int series() const { return pass_count * polarizations; }
  [[nodiscard]] MULTIBEAM_SHARED std::size_t samples() const {
    return static_cast<std::size_t>(fft_length) * spectra;
  }
  [[nodiscard]] MULTIBEAM_SHARED std::size_t all_spectra() const {
    return static_cast<std::size_t>(series()) * spectra;
  }
};

// Power as [series][spectrum][position]. A spectrum is stored in the order that its transform
// leaves it: as 2^row_bits rows, with bin k in row k mod 2^row_bits.
struct PowerArray {
  float* values;  // null if no detector reads it
  int row_bits;
  int row_length;

  [[nodiscard]] MULTIBEAM_SHARED int position_of(int bin) const {
    return (bin & ((1 << row_bits) - 1)) * row_length + (bin >> row_bits);
  }
  [[nodiscard]] MULTIBEAM_SHARED int bin_at(int position) const {
    return ((position & (row_length - 1)) << row_bits) + position / row_length;
  }
};

// Of a spectrum, or of a part of one. `bin` is the lowest that holds the peak.
struct alignas(16) SumMax {
  float sum;
  float peak;
  int bin;
};

// [series][spectrum][part]
struct SumMaxParts {
  SumMax* values;
  int per_spectrum;
};

// Places that a quick kernel leaves for an exact one. `items` has room for all that there are.
struct WorkList {
  std::uint32_t* items;
  std::uint32_t* count;
};

// The counts go on past the capacities, which tells the host how much room was needed.
struct HitCounts {
  unsigned long long hits;
  unsigned long long profile_bytes;
};

struct HitSink {
  Hit* hits;
  std::uint8_t* profiles;
  std::size_t hit_capacity;
  std::size_t profile_capacity;
  HitCounts* counts;
  float* best_scores;              // [block][detector]: the highest so far, in any order
  std::uint32_t passes_per_block;  // of all lengths
  Seed* seeds = nullptr;           // [place][stripe]; null with no follow-up
  SeedRule seeding{};
};

}  // namespace multibeam::kernels::gpu
