#pragma once

#include <vector>

#include "kernels/cpu/buffer.h"
#include "kernels/cpu/gaussian_loops.h"
#include "kernels/cpu/hit_sink.h"

namespace multibeam::kernels::cpu {

// Fits the shape of a beam crossing to each bin's power over time.
class GaussianFinder {
 public:
  explicit GaussianFinder(const GaussianRule& rule);

  void run(const PowerArray& power, int first_bin, HitSink& sink);

 private:
  struct Level {
    float peak, mean;
  };

  void update_needs(float score_to_beat);
  void fit_bin(int bin, int lane, HitSink& sink);
  [[nodiscard]] const float* weights() const { return &weights_[weights_.size() / 2]; }
  [[nodiscard]] Level level_at(int offset) const;
  [[nodiscard]] bool passes_probe() const;
  [[nodiscard]] float score_of(double chisqr, double null_chisqr) const;

  GaussianRule rule_;
  int lanes_ = vector_lanes();
  std::vector<float> weights_;
  float needs_for_score_;
  GaussianNeeds needs_{};
  Buffer<float> lane_points_, scratch_;
  std::vector<LaneSet> offsets_;
  std::vector<float> points_;  // of the bin that is being fitted
  std::vector<std::uint8_t> profile_;
};

}  // namespace multibeam::kernels::cpu
