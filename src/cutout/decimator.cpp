#include "src/cutout/decimator.h"

#include <algorithm>
#include <bitset>
#include <cmath>
#include <numbers>

namespace multibeam::cutout {
namespace {

constexpr int half = Decimator::frame_samples / 2;
constexpr int overlap = 32;  // at each end, by when the filter's response is under -80 dB
constexpr int hop = Decimator::frame_samples - 2 * overlap;

}  // namespace

Decimator::Decimator(int factor)
    : factor_{factor},
      forward_{{.length = frame_samples * factor, .in_place = true}},
      inverse_{{.length = frame_samples,
                .direction = kernels::cpu::FftDirection::inverse,
                .in_place = true}},
      wide_(frame_samples * factor),
      narrow_(frame_samples) {
  constexpr double edge_bins = half * (1 - flat_share);
  for (int bin = -half; bin < half; ++bin) {
    const double past_middle = (std::abs(bin) - half) / edge_bins + 0.5;
    gains_.push_back(static_cast<float>(std::erfc(4.5 * past_middle) / 2 / frame_samples / factor));
  }
}

void Decimator::make_frame(const Source& source, std::int64_t center_bin, std::int64_t first) {
  const int length = frame_samples * factor_;
  source(first * factor_, wide_);
  std::bitset<frame_samples> missing;
  for (int i = 0; i < length; ++i) {
    if (std::isfinite(wide_[i].real() + wide_[i].imag())) continue;
    wide_[i] = {};
    missing.set(i / factor_);
  }
  forward_.run(wide_.data(), wide_.data());
  const auto steps = static_cast<double>(center_bin * (first % frame_samples) % frame_samples);
  const io::Sample turn{std::polar(1.0, -2 * std::numbers::pi * steps / frame_samples)};
  for (int bin = -half; bin < half; ++bin) {
    narrow_[bin & (frame_samples - 1)] =
        wide_[(center_bin + bin) & (length - 1)] * turn * gains_[bin + half];
  }
  inverse_.run(narrow_.data(), narrow_.data());
  for (int i = 0; i < frame_samples; ++i) {
    if (missing[i]) narrow_[i] = {std::nanf(""), std::nanf("")};
  }
}

// Frames lie on a fixed grid, so that no read changes the rounding.
void Decimator::read(const Source& source, std::int64_t center_bin, std::int64_t first,
                     std::span<io::Sample> out) {
  while (!out.empty()) {
    const std::int64_t skipped = first % hop;
    make_frame(source, center_bin, first - skipped - overlap);
    const std::int64_t count = std::min(std::ssize(out), hop - skipped);
    std::copy_n(&narrow_[overlap + skipped], count, out.begin());
    first += count;
    out = out.subspan(count);
  }
}

}  // namespace multibeam::cutout
