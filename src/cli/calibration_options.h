#pragma once

#include "src/cli/command.h"
#include "src/sift/limits.h"

namespace multibeam::cli {

// --sefd and --distance.
void add_calibration_options(Command& command, sift::Calibration& calibration);

}  // namespace multibeam::cli
