#pragma once

#include <algorithm>
#include <array>
#include <limits>
#include <span>

#include "kernels/hit.h"

namespace multibeam::kernels::cpu {

using DetectorScores = std::array<float, detector_count>;

// Where the detectors put one pass's hits, in search order.
class HitSink {
 public:
  virtual ~HitSink() = default;

  // Long loops call this every few milliseconds at most. It throws if the search is abandoned.
  virtual void checkpoint() = 0;

  void start_pass(std::uint32_t pass, const DetectorScores& to_beat) {
    pass_ = pass;
    to_beat_ = to_beat;
  }
  void set_polarization(int polarization) { polarization_ = polarization; }

  // An unreported hit matters only if it scores above this.
  [[nodiscard]] float score_to_beat(Detector detector) const {
    return to_beat_[static_cast<std::size_t>(detector)];
  }

  void add(Hit hit, std::span<const std::uint8_t> profile = {}) {
    float& to_beat = to_beat_[static_cast<std::size_t>(hit.detector)];
    if (!hit.reported && !(hit.score > to_beat)) return;
    const bool ends_contest = hit.reported && hit.detector == Detector::gaussian;
    to_beat = ends_contest ? std::numeric_limits<float>::infinity() : std::max(to_beat, hit.score);
    hit.pass = pass_;
    hit.polarization = static_cast<std::uint8_t>(polarization_);
    hit.profile_start = static_cast<std::uint32_t>(batch_.profiles.size());
    hit.profile_size = static_cast<std::uint32_t>(profile.size());
    batch_.profiles.insert(batch_.profiles.end(), profile.begin(), profile.end());
    batch_.hits.push_back(hit);
    if (batch_.hits.size() >= most_hits) drain();
  }

 protected:
  static constexpr std::size_t most_hits = 1 << 14;

  // Empties a full batch, in the middle of a pass.
  virtual void drain() = 0;

  HitBatch batch_;
  std::uint32_t pass_ = 0;

 private:
  int polarization_ = 0;
  DetectorScores to_beat_{};
};

}  // namespace multibeam::kernels::cpu
