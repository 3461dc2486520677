#pragma once

// Spikes and autocorrelations.

#include "kernels/cuda/batch.h"
#include "kernels/detector_rules.h"

namespace multibeam::kernels::gpu {

// `sum_max` has one entry a spectrum. `power` is read only if the rule asks for every peak.
void find_spikes(const Batch& batch, const SumMax* sum_max, const PowerArray& power,
                 const PeakRule& rule, const HitSink& sink, cudaStream_t stream);

// `lags` has one entry a spectrum: the sum and the peak of its squared DCT.
void find_autocorrelations(const Batch& batch, const SumMax* lags, const PeakRule& rule,
                           const HitSink& sink, cudaStream_t stream);

}  // namespace multibeam::kernels::gpu
