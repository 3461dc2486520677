#pragma once

#include "io/frequency_mask.h"
#include "python/calls.h"
#include "src/sift/calibration.h"

// What a search or a survey is asked, from Python's options.
namespace multibeam::python {

run::Request request_in(const nb::dict& options);
sift::Calibrations calibrations_in(const nb::dict& options);
io::FrequencyMask mask_of(const std::vector<std::pair<double, double>>& ranges_hz);

// It borrows the listeners, and is called without the GIL.
run::Observer observer_of(const nb::callable& note, const nb::callable& warn,
                          const nb::callable& progress);

}  // namespace multibeam::python
