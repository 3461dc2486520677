#pragma once

#include <span>

#include "kernels/cpu/hit_sink.h"
#include "kernels/cpu/spectra.h"
#include "kernels/detector_rules.h"

namespace multibeam::kernels::cpu {

// Spikes in one spectrum, or autocorrelations in its lags. `total` has the values' sum, and their
// highest from the rule's first bin on. The mean is the sum over `length`.
void find_peaks(Detector detector, const PeakRule& rule, std::span<const float> values,
                SumMax total, int length, int spectrum, HitSink& sink);

}  // namespace multibeam::kernels::cpu
