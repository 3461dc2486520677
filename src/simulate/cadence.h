#pragma once

#include <vector>

#include "src/simulate/scene.h"

namespace multibeam::simulate {

// One scene for each scan of a cadence, in turn ON and OFF. Signals keep true time and frequency
// from one to the next. A scene with no cadence is its only scan.
std::vector<Scene> scans_of(const Scene& scene);

}  // namespace multibeam::simulate
