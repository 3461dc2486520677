#pragma once

#include <vector>

#include "src/spectra/cleaner.h"

namespace multibeam::spectra {

// One signal for each transmitter that a cleaner has found, in the order of their channels.
std::vector<Signal> signals_of(const Cleaner& cleaner, const Wanted& wanted);

}  // namespace multibeam::spectra
