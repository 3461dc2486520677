#pragma once

#include <memory>
#include <optional>
#include <vector>

#include "kernels/cpu/carrier_tracks.h"
#include "kernels/cpu/fft.h"
#include "kernels/cpu/power_spectra.h"
#include "src/engine/plan.h"

namespace multibeam::engine::cpu {

// The spectra in one step of a pass: as many as stay in the first cache, or one.
int step_spectra(int fft_length, int spectra);

// A plan with the tables that all threads share.
struct PreparedPlan {
  struct Length {
    kernels::cpu::PowerSpectra spectra;
    std::optional<kernels::cpu::Fft> unfused_fft;  // of the whole block
    std::optional<kernels::cpu::Fft> autocorrelation_fft;
    std::optional<kernels::cpu::CarrierTracks> carrier_tracks;
  };

  PreparedPlan(std::shared_ptr<const Plan> new_plan, bool fused);

  std::shared_ptr<const Plan> plan;
  kernels::cpu::Fft flatten_fft;
  std::vector<Length> lengths;  // as Plan::lengths
};

}  // namespace multibeam::engine::cpu
