#pragma once

#include "io/spectra/stored.h"

// No header says what a filterbank's IFs hold, so their values must.
namespace multibeam::io {

// The total power is the first IF plus this times the second: 0 if the first is Stokes I, 1 for two
// polarisations, and the ratio of their gains if those are far apart.
float second_if_weight(const StoredFilterbank& stored);

}  // namespace multibeam::io
