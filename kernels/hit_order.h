#pragma once

#include <array>
#include <cstddef>
#include <cstdint>

#include "kernels/hit.h"
#include "kernels/portable.h"

namespace multibeam::kernels {

// Within a pass: each spectrum's spikes and autocorrelation; Gaussians by bin; each window's
// triplets and pulse; carriers.
MULTIBEAM_SHARED auto search_position(const Hit& hit) {
  const bool by_spectrum = hit.detector <= Detector::autocorr;
  const bool is_triplet = hit.detector == Detector::triplet;
  const Detector group = by_spectrum  ? Detector::spike
                         : is_triplet ? Detector::pulse
                                      : hit.detector;
  const Hit::Triplet points = is_triplet ? hit.triplet : Hit::Triplet{};
  return std::array{hit.pass,
                    static_cast<std::uint32_t>(group),
                    static_cast<std::uint32_t>(hit.polarization),
                    by_spectrum ? hit.place : hit.bin,
                    by_spectrum ? 0 : hit.place,
                    static_cast<std::uint32_t>(hit.detector),
                    hit.bin,
                    static_cast<std::uint32_t>(points.first),
                    static_cast<std::uint32_t>(points.last),
                    static_cast<std::uint32_t>(points.middle),
                    static_cast<std::uint32_t>(hit.reported)};
}

MULTIBEAM_SHARED bool comes_before(const Hit& one, const Hit& other) {
  const auto own = search_position(one);
  const auto theirs = search_position(other);
  for (std::size_t part = 0; part < own.size(); ++part) {
    if (own[part] != theirs[part]) return own[part] < theirs[part];
  }
  return false;
}

}  // namespace multibeam::kernels
