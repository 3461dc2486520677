#pragma once

#include <cstdint>

#include "src/engine/plan.h"

namespace multibeam::voltage {

// The arithmetic that one block asks for, all polarisations together.
struct Effort {
  std::int64_t passes = 0;
  double samples = 0;
  double pass_samples = 0;  // counted once for each plain pass, and more for a dearer one
  double fold_adds = 0;

  void add(const Effort& other, std::int64_t times);
  // All of it, in the time that one sample takes through one plain pass.
  [[nodiscard]] double weight() const;
};

Effort effort_of(const engine::Plan& plan);

}  // namespace multibeam::voltage
