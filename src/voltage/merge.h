#pragma once

#include <deque>
#include <vector>

#include "io/detection.h"
#include "src/engine/plan.h"

namespace multibeam::voltage {

// Turns the near-copies among one block's detections into one row each: the strongest, with the
// group's size in `merged`. The outcome depends neither on the order nor on the batches in which
// the detections come, and memory is bounded however many there are.
class Merger {
 public:
  explicit Merger(const engine::Plan& plan);
  ~Merger();

  // Takes the engine's detections, still in its frame.
  void add(std::vector<io::Detection>&& detections);

  // The survivors, by kind, frequency and time. The strong-line remover's rows pass through as
  // they are: the engine never saw those lines. The merger is then ready for the next block.
  [[nodiscard]] std::deque<io::Detection> finish(std::vector<io::Detection> removed_lines = {});

 private:
  class Grid;

  double longest_spectrum_s_;
  std::vector<Grid> grids_;  // by kind
  std::vector<io::Detection> followed_;
};

}  // namespace multibeam::voltage
