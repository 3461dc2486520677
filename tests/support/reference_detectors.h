#pragma once

#include "kernels/hit.h"
#include "src/engine/plan.h"
#include "tests/support/reference_spectra.h"

namespace multibeam::test {

// Every detector of one pass, written plainly and in float64, on each polarisation's power. A value
// must pass its threshold by the share `lean`, which may be negative.
kernels::HitBatch reference_hits(const engine::Plan& plan, std::uint32_t pass,
                                 const std::vector<Power>& polarizations, double lean);

}  // namespace multibeam::test
