#include "kernels/cpu/polyphase.h"

#include <algorithm>
#include <array>
#include <stdexcept>

// clang-format off
#include "kernels/cpu/simd_targets.h"
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/cpu/polyphase.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>
// clang-format on

HWY_BEFORE_NAMESPACE();
namespace multibeam::kernels::cpu::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;

// The branch sums of `rows` output samples. Four of them share each load of the taps.
void sum_branches(const float* input, const float* taps, int branches, int rows, float* sums) {
  constexpr int column_floats = 8;
  const hn::CappedTag<float, column_floats> tag;
  const std::ptrdiff_t row_floats = 2 * std::ptrdiff_t{branches};
  const std::ptrdiff_t hop = row_floats / 4 * 3;
  for (std::ptrdiff_t at = 0; at < row_floats; at += hn::Lanes(tag)) {
    const float* column = taps + at / column_floats * column_floats * FilterBank::taps_per_branch +
                          at % column_floats;
    for (int row = 0; row < rows; row += 4) {
      // A short last group repeats its last row, so that nothing is read past the input.
      const auto start = [&](int member) {
        return input + std::min(row + member, rows - 1) * hop + at;
      };
      const std::array from{start(0), start(1), start(2), start(3)};
      auto first = hn::Zero(tag), second = first, third = first, fourth = first;
      for (int tap = 0; tap < FilterBank::taps_per_branch; ++tap) {
        const auto weight = hn::Load(tag, column + tap * column_floats);
        first = hn::MulAdd(weight, hn::LoadU(tag, from[0] + tap * row_floats), first);
        second = hn::MulAdd(weight, hn::LoadU(tag, from[1] + tap * row_floats), second);
        third = hn::MulAdd(weight, hn::LoadU(tag, from[2] + tap * row_floats), third);
        fourth = hn::MulAdd(weight, hn::LoadU(tag, from[3] + tap * row_floats), fourth);
      }
      float* to = sums + row * row_floats + at;
      hn::Store(first, tag, to);
      hn::Store(second, tag, to + row_floats);
      hn::Store(third, tag, to + 2 * row_floats);
      hn::Store(fourth, tag, to + 3 * row_floats);
    }
  }
}

}  // namespace multibeam::kernels::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace multibeam::kernels::cpu {
namespace {

HWY_EXPORT(sum_branches);

constexpr int tile_rows = 32;
constexpr std::array<Complex, 4> powers_of_i{{{1, 0}, {0, 1}, {-1, 0}, {0, -1}}};

}  // namespace

Polyphase::Polyphase(const FilterBank& bank)
    : branches_{bank.branches()},
      decimation_{bank.decimation()},
      taps_{2 * bank.taps().size()},
      sums_{static_cast<std::size_t>(branches_) * tile_rows},
      spectra_{sums_.size()},
      fft_{{.length = branches_, .batch = tile_rows}} {
  float* to = taps_.data();
  for (int column = 0; column < branches_; column += 4) {
    for (int tap = 0; tap < FilterBank::taps_per_branch; ++tap) {
      for (int branch = column; branch < column + 4; ++branch) {
        to = std::fill_n(to, 2, bank.taps()[static_cast<std::size_t>(tap) * branches_ + branch]);
      }
    }
  }
}

void Polyphase::run(std::span<const Complex> input, std::int64_t output_samples,
                    std::span<const int> subbands, std::span<Complex* const> outputs) {
  const auto needed =
      (output_samples - 1) * decimation_ + static_cast<std::int64_t>(taps_.size() / 2);
  if (std::ssize(input) < needed || subbands.size() != outputs.size()) {
    throw std::invalid_argument{"the channeliser's input or outputs are too few"};
  }
  for (std::int64_t first = 0; first < output_samples; first += tile_rows) {
    const auto rows = static_cast<int>(std::min<std::int64_t>(tile_rows, output_samples - first));
    HWY_DYNAMIC_DISPATCH(sum_branches)
    (reinterpret_cast<const float*>(&input[first * decimation_]), taps_.data(), branches_, rows,
     reinterpret_cast<float*>(sums_.data()));
    fft_.run(sums_.data(), spectra_.data());
    for (std::size_t index = 0; index < subbands.size(); ++index) {
      const int bin = (subbands[index] % branches_ + branches_) % branches_;
      Complex* to = outputs[index] + first;
      for (int row = 0; row < rows; ++row) {
        to[row] =
            spectra_[static_cast<std::size_t>(row) * branches_ + bin] * powers_of_i[bin * row & 3];
      }
    }
  }
}

}  // namespace multibeam::kernels::cpu
#endif
