#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "kernels/device.h"

namespace multibeam::voltage::strong_lines {

// Replaces the bursts in `gaps`, which ascend, with samples that the ones around them could have
// led to. The noise keeps its spectrum and a strong line its phase, so the gaps' edges do not
// splash.
void redraw(std::span<kernels::Complex> samples, const std::vector<kernels::Interval>& gaps,
            std::uint64_t seed);

}  // namespace multibeam::voltage::strong_lines
