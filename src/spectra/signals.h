#pragma once

#include <vector>

#include "src/spectra/comb_teeth.h"
#include "src/spectra/joins.h"

namespace multibeam::spectra {

// One signal for each transmitter, in the order of their channels.
std::vector<Signal> signals_of(std::span<const Joins::Line> lines, std::span<const Comb> combs,
                               const Wanted& wanted);

}  // namespace multibeam::spectra
