#include "src/engine/cpu/prepared_plan.h"

#include <algorithm>
#include <numeric>

namespace multibeam::engine::cpu {

using kernels::cpu::Fft;

int step_spectra(int fft_length, int spectra) {
  constexpr int step_samples = 1024;
  return std::gcd(std::max(step_samples / fft_length, 1), spectra);
}

PreparedPlan::PreparedPlan(std::shared_ptr<const Plan> new_plan, bool fused)
    : plan{std::move(new_plan)}, flatten_fft{{.length = plan->flatten_chunk}} {
  for (const LengthPlan& length : plan->lengths) {
    const int bins = length.fft_length;
    Length& prepared = lengths.emplace_back(Length{kernels::cpu::PowerSpectra{bins}});
    if (!fused) {
      prepared.unfused_fft = Fft{{.length = bins, .batch = length.spectra, .in_place = true}};
    }
    if (length.autocorrelations) prepared.autocorrelation_fft = Fft{{.length = bins / 2}};
    if (length.carriers) prepared.carrier_tracks.emplace(*length.carriers, bins);
  }
}

}  // namespace multibeam::engine::cpu
