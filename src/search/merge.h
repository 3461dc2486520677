#pragma once

#include <memory>
#include <vector>

#include "io/detection.h"
#include "src/engine/plan.h"

namespace multibeam::search {

// Turns the near-copies among one block's detections into one row each: the strongest, with the
// group's size in `merged`. The outcome depends neither on the order nor on the batches in which
// the detections come, and memory is bounded however many there are.
class Merger {
 public:
  explicit Merger(const engine::Plan& plan);
  Merger(Merger&&) noexcept;
  Merger& operator=(Merger&&) noexcept;
  ~Merger();

  // Takes the engine's and the strong-line remover's detections, still in the engine's frame.
  void add(std::vector<io::Detection>&& detections);

  // The survivors, by kind, frequency and time. The merger is then ready for the next block.
  [[nodiscard]] std::vector<io::Detection> finish();

 private:
  class Cells;
  std::unique_ptr<Cells> cells_;
};

}  // namespace multibeam::search
