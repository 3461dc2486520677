#pragma once

#include "kernels/waterfall.h"
#include "src/voltage/strong_lines/cleaner.h"

namespace multibeam::voltage::strong_lines {

// Whether a polarisation is so far from each of the cleaner's limits that it need not look.
bool is_quiet(const kernels::Outline& outline, const CleanerRules& rules);

}  // namespace multibeam::voltage::strong_lines
