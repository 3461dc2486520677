#pragma once

#include <memory>
#include <optional>
#include <vector>

#include "kernels/cpu/carrier_tracks.h"
#include "kernels/cpu/fft.h"
#include "src/engine/plan.h"

namespace multibeam::engine::cpu {

using SharedFft = std::shared_ptr<const kernels::cpu::Fft>;

// The transform that takes one step of a pass: as many spectra as stay in the first cache, or one.
// It depends on the plan alone, so that every run of a plan rounds alike.
kernels::cpu::FftShape step_shape(const LengthPlan& length);

// A plan with the FFTW plans and tables that all threads share.
struct PreparedPlan {
  struct Length {
    SharedFft step_fft;
    SharedFft autocorrelation_fft;
    std::optional<kernels::cpu::CarrierTracks> carrier_tracks;
  };

  // Takes what transforms it can from `earlier`, which may be null.
  PreparedPlan(std::shared_ptr<const Plan> new_plan, const PreparedPlan* earlier);

  std::shared_ptr<const Plan> plan;
  SharedFft flatten_fft;
  std::vector<Length> lengths;  // as Plan::lengths
  std::vector<SharedFft> all_ffts;
};

}  // namespace multibeam::engine::cpu
