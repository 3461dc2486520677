#pragma once

#include <string>

#include "src/engine/plan.h"

namespace multibeam::engine {

// Negative if no range covers the length.
double drift_limit_hz_s(const io::Settings& settings, std::int64_t fft_length);

// Decides, from the beam's motion and the settings, which detectors run at an FFT length, with what
// shapes and thresholds, and how finely that length steps through drift rates.
class LengthRules {
 public:
  LengthRules(const io::Settings& settings, const BlockShape& shape);

  // All but the passes.
  [[nodiscard]] LengthPlan plan_length(int fft_length) const;

  // The Gaussians' drift grid is twice as fine as pulses need.
  [[nodiscard]] bool folds_every_other_rate() const { return fits_gaussians_; }
  [[nodiscard]] std::string why_no_gaussians() const;

 private:
  [[nodiscard]] bool fits_gaussians(int fft_length) const;
  [[nodiscard]] bool folds(int fft_length) const;
  [[nodiscard]] kernels::Windows windows(int spectra) const;
  [[nodiscard]] kernels::GaussianRule gaussian_rule(int spectra) const;
  [[nodiscard]] kernels::CarrierRule carrier_rule(const LengthPlan& length) const;
  [[nodiscard]] double drift_step_hz_s(const LengthPlan& length) const;
  void add_pulses(LengthPlan& length) const;

  const io::Settings& settings_;
  const BlockShape& shape_;
  double block_s_;
  double beams_crossed_;  // 0 if tracking, or if the beam's width is unknown
  double sigma_points_;
  bool fits_gaussians_;
  double shortest_fold_length_;
  double longest_window_length_;
  std::int64_t longest_fold_length_ = 0;
};

}  // namespace multibeam::engine
