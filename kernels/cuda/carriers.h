#pragma once

#include <vector>

#include "kernels/cuda/batch.h"
#include "kernels/detector_rules.h"

namespace multibeam::kernels::gpu {

// track_shift() for every slope and spectrum, in the order that find_carriers() reads them.
[[nodiscard]] std::vector<int> carrier_shifts(const CarrierRule& rule);

void find_carriers(const Batch& batch, const PowerArray& power, const CarrierRule& rule,
                   const int* shifts, const HitSink& sink, cudaStream_t stream);

}  // namespace multibeam::kernels::gpu
