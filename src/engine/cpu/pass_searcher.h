#pragma once

#include <optional>
#include <vector>

#include "kernels/cpu/carriers.h"
#include "kernels/cpu/gaussians.h"
#include "kernels/cpu/pulses.h"
#include "kernels/cpu/spectra.h"
#include "kernels/cpu/triplets.h"
#include "src/device/profile.h"
#include "src/engine/cpu/prepared_plan.h"

namespace multibeam::engine::cpu {

// A flattened block, as [polarization][sample].
struct FlatBlock {
  kernels::cpu::Buffer<float> real, imag;
};

// Takes one pass at a time from the chirp to its hits. Each thread has its own.
class PassSearcher {
 public:
  explicit PassSearcher(bool profile) : profiling_{profile} {}

  // Makes room for `prepared`, which must outlive the searches that follow.
  void prepare(const PreparedPlan& prepared);

  void search(const FlatBlock& block, std::uint32_t pass, kernels::cpu::HitSink& sink,
              std::span<kernels::Seed> seeds);

  // Does `work` as one call of a stage. It does not read the clock unless a profile was asked for.
  void timed(const char* stage, std::size_t samples, const auto& work) {
    if (!profiling_) return work();
    device::time_stage(profile_, stage, static_cast<double>(samples), work);
  }
  [[nodiscard]] const device::Profile& profile() const { return profile_; }

 private:
  struct WindowLanes {
    kernels::cpu::LaneSet triplets = 0, pulses = 0;
  };

  void search_spectra(const FlatBlock& block, const Pass& pass, int polarization,
                      kernels::cpu::HitSink& sink);
  void run_unfused(const kernels::cpu::Fft& fft, const kernels::cpu::ChirpedSamples& samples,
                   float* power, std::size_t pitch);
  void search_lags(const Pass& pass, std::span<const float> power, int spectrum,
                   kernels::cpu::HitSink& sink);
  void search_windows(const Pass& pass, const kernels::cpu::PowerArray& power,
                      kernels::cpu::HitSink& sink);
  kernels::cpu::LaneSet screen_windows(const Pass& pass, const kernels::cpu::PowerArray& power,
                                       int first_bin, kernels::cpu::HitSink& sink);

  const PreparedPlan* prepared_ = nullptr;
  bool profiling_;
  device::Profile profile_;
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
