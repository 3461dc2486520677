#pragma once

#include <span>
#include <vector>

#include "kernels/cpu/buffer.h"
#include "kernels/cpu/fft.h"
#include "kernels/follow_up.h"

namespace multibeam::kernels::cpu {

// One block's follow-up. Threads may share the frames among them, and after that the stripes.
class Follower {
 public:
  // `rule` must outlive this.
  explicit Follower(const FollowRule& rule);

  // Frames count through all polarisations. The samples are [polarization][sample].
  void fill_frames(const float* real, const float* imag, int first_frame, int end_frame);
  // Takes the seeds of some stripes through all the stages, and returns those that pass.
  [[nodiscard]] std::vector<Followed> follow(std::span<const Seed> seeds,
                                             std::size_t first_stripe) const;

 private:
  const FollowRule& rule_;
  Fft fft_;
  std::vector<float> window_;
  std::vector<std::vector<float>> templates_;  // by stage
  std::size_t pitch_;                          // from frame to frame
  Buffer<Complex> frames_;
};

}  // namespace multibeam::kernels::cpu
