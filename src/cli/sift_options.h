#pragma once

#include "src/cli/command.h"
#include "src/sift/sift.h"

namespace multibeam::cli {

// --sefd and --distance.
void add_calibration_options(Command& command, sift::Calibration& calibration);
// Those, and --mask.
void add_judging_options(Command& command, sift::Calibrations& calibrations,
                         std::vector<std::filesystem::path>& masks);

}  // namespace multibeam::cli
