#pragma once

#include <array>
#include <cstdint>

#include "kernels/hit.h"
#include "src/engine/engine.h"

namespace multibeam::engine {

// Turns an engine's hits into one block's detections: puts them in search order, keeps the best of
// each kind, and stops at max_signals.
class Collector {
 public:
  Collector(const Plan& plan, const SearchCallbacks& callbacks);

  // Takes all hits, in any order, of the next passes in search order, and empties the batch.
  void add(kernels::HitBatch& batch);
  // The same, for hits that are in search order already.
  void add_sorted(std::span<const kernels::Hit> hits, std::span<const std::uint8_t> profiles);

  // Takes what passed the follow-up, in any order, after all passes.
  void add_followed(std::vector<kernels::Followed> followed);

  // An unreported hit of a later pass matters only if it scores above this.
  [[nodiscard]] float score_to_beat(kernels::Detector detector) const;

  [[nodiscard]] bool overflowed() const { return outcome_.overflowed; }
  [[nodiscard]] BlockOutcome outcome() const;

 private:
  const Plan& plan_;
  const SearchCallbacks& callbacks_;
  std::array<float, kernels::detector_count> best_scores_{};
  BlockOutcome outcome_;
  std::int64_t reported_ = 0;
  bool gaussian_reported_ = false;
};

}  // namespace multibeam::engine
