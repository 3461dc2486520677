#pragma once

#include <cstdint>

#include "src/engine/plan.h"

namespace multibeam::search {

// The arithmetic that one block asks for, all polarisations together.
struct Effort {
  std::int64_t passes = 0;
  double samples = 0;
  double transformed_samples = 0;  // counted once for each pass
  double fold_adds = 0;
  double track_adds = 0;

  void add(const Effort& other, std::int64_t times);
  // All of it, in the time that a CPU takes to bring one sample through one pass.
  [[nodiscard]] double weight() const;
};

Effort effort_of(const engine::Plan& plan);

}  // namespace multibeam::search
