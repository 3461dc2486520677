#include "src/voltage/layout/subbands.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "io/error.h"

namespace multibeam::voltage {
namespace {

// Cutting a narrower band would cost more in oversampling than it saves.
constexpr double least_decimation = 2.2;
constexpr double most_decimation = 1e6;
constexpr double fewest_subband_samples = 2048;

// Transforms are fast at these sizes.
bool has_small_factors(int size) {
  for (const int factor : {2, 3, 5, 7}) {
    while (size % factor == 0) size /= factor;
  }
  return size == 1;
}

int nearest_fast_size(double size) {
  int below = std::max(static_cast<int>(size), 1);
  int above = below + 1;
  while (!has_small_factors(below)) --below;
  while (!has_small_factors(above)) ++above;
  return size / below < above / size ? below : above;
}

}  // namespace

Subbands::Subbands(const io::RecordingInfo& info)
    : input_rate_hz_{info.sample_rate_hz},
      band_hz_{info.real_valued ? 0 : -info.sample_rate_hz / 2, info.sample_rate_hz / 2} {}

Subbands::Subbands(const io::RecordingInfo& info, double wanted_hz, std::int64_t samples)
    : Subbands{info} {
  const double decimation = std::min(input_rate_hz_ / wanted_hz,
                                     static_cast<double>(samples) / (1.5 * fewest_subband_samples));
  if (decimation < least_decimation) return;
  if (decimation > most_decimation) {
    throw io::InputError{
        fmt::format("the band is over {} subbands wide; raise subband_hz", most_decimation)};
  }
  branches_ = 4 * nearest_fast_size(decimation / 3);
  // The filter bank's last subband straddles the band's two ends, so it is listed at both.
  lowest_ = info.real_valued ? 0 : -branches_ / 2;
}

double Subbands::center_hz(int subband) const {
  return cut() ? input_rate_hz_ * bank_index(subband) / branches_ : 0;
}

Range Subbands::owned_hz(int subband) const {
  const auto lower_edge_hz = [this](int index) {
    return input_rate_hz_ * (bank_index(index) - 0.5) / branches_;
  };
  return {subband == 0 ? band_hz_.low : lower_edge_hz(subband),
          subband == count() - 1 ? band_hz_.high : lower_edge_hz(subband + 1)};
}

kernels::Interval Subbands::input_of(std::int64_t first, std::int64_t outputs) const {
  if (!cut()) return {first, first + outputs};
  const std::int64_t taps = std::int64_t{branches_} * kernels::FilterBank::taps_per_branch;
  const std::int64_t begin = first * decimation() - taps / 2;
  return {begin, begin + (outputs - 1) * decimation() + taps};
}

int Subbands::owner_of(double frequency_hz) const {
  const double inside_hz = std::clamp(frequency_hz, band_hz_.low, band_hz_.high);
  return static_cast<int>(std::floor(inside_hz / input_rate_hz_ * branches_ + 0.5)) - lowest_;
}

}  // namespace multibeam::voltage
