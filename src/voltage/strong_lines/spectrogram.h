#pragma once

#include <algorithm>
#include <cstdint>
#include <span>
#include <vector>

#include "kernels/device.h"

namespace multibeam::voltage::strong_lines {

using kernels::Complex;
using kernels::Patch;

// A block's waterfall, and the noise under it.
class Spectrogram {
 public:
  // The window's noise bandwidth: a steady tone's cells add up to this many times its peak.
  static constexpr double lobe_bins = 1.38;

  // `samples` is a multiple of length/2.
  Spectrogram(kernels::Device& device, int length, std::int64_t samples);

  [[nodiscard]] int length() const { return length_; }
  [[nodiscard]] int hop() const { return length_ / 2; }
  [[nodiscard]] int frames() const { return frames_; }
  [[nodiscard]] bool is_end(int frame) const { return waterfall_->shape().is_end(frame); }

  // Takes the even frames alone, which cover the block once, and measures the noise.
  void survey(std::span<const Complex> samples);
  // Then the odd ones.
  void complete(std::span<const Complex> samples);
  // Gives back the memory of the cells until the next survey, unless a card would stall for it.
  void release();
  [[nodiscard]] std::vector<float> probe(std::span<const Complex> samples,
                                         std::span<const kernels::Cell> cells) {
    return waterfall_->probe(samples.data(), cells);
  }

  // None if the frames are too short or too long for that.
  [[nodiscard]] std::vector<kernels::Outline> outlines(std::span<const Complex* const> series) {
    if (length_ < kernels::Waterfall::shortest_outlined_length) return {};
    return waterfall_->outlines(series);
  }

  using Peak = kernels::Peak;
  // The local maxima that reach `level`, highest first, in the frames taken so far. In a frame
  // that is louder than the rest across the band, `level` rises with it.
  [[nodiscard]] std::vector<Peak> peaks(float level) const;
  [[nodiscard]] bool has_peaks(float level) const { return !waterfall_->peaks(level).empty(); }

  // Power over the noise; 0 outside the band and in claimed cells. Near a step in the passband the
  // noise is that of the step's top, so that the step is not taken for a line.
  [[nodiscard]] float level(int frame, int bin) const {
    return holds(bin)
               ? std::max(cell(frame, bin), 0.0F) * scales_[bin / kernels::Waterfall::scale_bins]
               : 0;
  }
  [[nodiscard]] float power(int frame, int bin) const {
    return holds(bin) ? std::max(cell(frame, bin), 0.0F) : 0;
  }
  [[nodiscard]] float noise(double bin) const {
    return noise_[static_cast<int>(std::clamp(bin, 0.0, length_ - 1.0))];
  }
  [[nodiscard]] float loudness(int frame) const { return std::max(gain_[frame], 1.0F); }
  [[nodiscard]] bool holds(int bin) const { return bin >= 0 && bin < length_; }
  [[nodiscard]] bool claimed(int frame, int bin) const {
    return holds(bin) && cell(frame, bin) < 0;
  }

  [[nodiscard]] std::vector<float> sums_along(const kernels::Fan& fan) const {
    return waterfall_->sums_along(fan);
  }
  // Says that the cells around a bin in each frame will be read. NaN stands for none.
  void expect(std::span<const double> bins) const;

  // Marks the cells as some line's, which hides them from the search for the next.
  void claim(const Patch& patch) { waterfall_->claim(patch); }
  // Measures the noise again, closely, from the cells that no line has claimed.
  void refine_noise();
  // Whether that noise has edges or humps too narrow for a flattening boxcar of this many bins.
  [[nodiscard]] bool defeats_flattening(int boxcar_bins) const;
  // Replaces the patches' content with noise. With `level_band`, it also makes the noise white.
  void erase(std::span<Complex> samples, std::vector<Patch> patches, bool level_band,
             std::uint64_t seed);

 private:
  [[nodiscard]] float cell(int frame, int bin) const { return waterfall_->cell(frame, bin); }
  [[nodiscard]] std::vector<float> noise_by_band(int band_bins, int cells_per_band) const;
  void measure_noise();
  void measure_gains(int first_frame);

  kernels::Device& device_;
  std::unique_ptr<kernels::Waterfall> waterfall_;
  int length_, frames_;
  std::vector<float> noise_, scales_;
  std::vector<float> gain_;  // by frame; 1 unless plainly louder or quieter than the rest
  float least_noise_ = 0;
};

}  // namespace multibeam::voltage::strong_lines
