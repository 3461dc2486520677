#pragma once

#include <optional>
#include <vector>

#include "kernels/cpu/carriers.h"
#include "kernels/cpu/gaussians.h"
#include "kernels/cpu/pulses.h"
#include "kernels/cpu/spectra.h"
#include "kernels/cpu/triplets.h"
#include "src/engine/cpu/prepared_plan.h"
#include "src/engine/cpu/stage_clock.h"

namespace multibeam::engine::cpu {

// A flattened block, as [polarization][sample].
struct FlatBlock {
  kernels::cpu::Buffer<float> real, imag;
};

// Takes one pass at a time from the chirp to its hits. Each thread has its own.
class PassSearcher {
 public:
  explicit PassSearcher(bool profile) : clock_{profile} {}

  // Makes room for `prepared`, which must outlive the searches that follow.
  void prepare(const PreparedPlan& prepared);

  void search(const FlatBlock& block, std::uint32_t pass, kernels::cpu::HitSink& sink,
              std::span<kernels::Seed> seeds);

  StageClock& clock() { return clock_; }
  [[nodiscard]] const StageClock& clock() const { return clock_; }

 private:
  struct WindowLanes {
    kernels::cpu::LaneSet triplets = 0, pulses = 0;
  };

  void search_spectra(const FlatBlock& block, const Pass& pass, int polarization,
                      kernels::cpu::HitSink& sink);
  void run_unfused(const kernels::cpu::Fft& fft, const kernels::cpu::ChirpedSamples& samples,
                   float* power, std::size_t pitch);
  void search_spectrum(const Pass& pass, const float* power, kernels::cpu::SumMax total,
                       int spectrum, kernels::cpu::HitSink& sink);
  void search_windows(const Pass& pass, const kernels::cpu::PowerArray& power,
                      kernels::cpu::HitSink& sink);
  kernels::cpu::LaneSet screen_windows(const Pass& pass, const kernels::cpu::PowerArray& power,
                                       int first_bin, kernels::cpu::HitSink& sink);
  void count_calls(const Pass& pass);

  const PreparedPlan* prepared_ = nullptr;
  StageClock clock_;
  kernels::cpu::Buffer<kernels::Complex> work_;  // of one step
  std::vector<kernels::cpu::SumMax> totals_;
  kernels::cpu::Buffer<float> power_;
  std::vector<kernels::cpu::PowerArray> polarizations_;                 // views of power_
  std::vector<std::optional<kernels::cpu::GaussianFinder>> gaussians_;  // by length
  std::vector<WindowLanes> window_lanes_;
  kernels::cpu::BinWindow window_;
  kernels::cpu::TripletFinder triplets_;
  kernels::cpu::PulseFinder pulses_;
  kernels::cpu::CarrierFinder carriers_;
};

}  // namespace multibeam::engine::cpu
