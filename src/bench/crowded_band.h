#pragma once

#include "src/simulate/scene.h"

namespace multibeam::bench {

// A filterbank's scene with interference like that of L band added, as drawn from its seed. Of
// every eight coarse channels four are nearly clean, two have hundreds of lines, one has combs and
// one bursts. A smaller band is cut into eighths that are as densely filled.
simulate::Scene crowded(simulate::Scene scene);

}  // namespace multibeam::bench
