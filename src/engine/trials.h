#pragma once

#include <vector>

#include "io/results/run_record.h"
#include "src/engine/plan.h"

namespace multibeam::engine {

// The independent chances that noise has in one block. docs/sift.md gives the method.
std::vector<io::LengthTrials> trials_of(const Plan& plan);

}  // namespace multibeam::engine
