#pragma once

#include <cstdint>

#include "src/engine/plan.h"

namespace multibeam::voltage {

// The arithmetic that one block asks for, all polarisations together.
struct Cost {
  std::int64_t passes = 0;
  double samples = 0;
  double weight = 0;  // all of it, in the time that one sample takes through one plain pass
};

Cost cost_of(const engine::Plan& plan);

}  // namespace multibeam::voltage
