#pragma once

#include <algorithm>
#include <cstdint>
#include <span>
#include <vector>

#include "kernels/cpu/buffer.h"
#include "kernels/cpu/fft.h"
#include "kernels/portable.h"

namespace multibeam::search::strong_lines {

using kernels::Complex;

// Bins `low` to `high` of one frame. They may reach past the band's ends, and then wrap.
struct Patch {
  int frame, low, high;
  float keep = 0;  // the share of their amplitude that erase() leaves
};

// Half-overlapping spectra of one block, and the noise under them. Frame f is centred on sample
// f·hop, and 0 Hz is bin length/2. The window's square sums to 1 across frames, so what is taken
// from the spectra can be taken from the samples exactly; its sidelobes fall 18 dB an octave.
class Spectrogram {
 public:
  // The window's noise bandwidth: a steady tone's cells add up to this many times its peak.
  static constexpr double lobe_bins = 1.38;

  // `samples` is a multiple of length/2.
  Spectrogram(int length, std::int64_t samples);

  [[nodiscard]] int length() const { return length_; }
  [[nodiscard]] int hop() const { return length_ / 2; }
  [[nodiscard]] int frames() const { return frames_; }
  // The block's ends cut these two frames in half, which splashes every line across the band.
  [[nodiscard]] bool is_end(int frame) const { return frame <= 0 || frame >= frames_ - 1; }

  // Takes the even frames alone, which cover the block once, and measures the noise.
  void survey(std::span<const Complex> samples);
  // Then the odd ones.
  void complete(std::span<const Complex> samples);
  // One cell's power, with no survey.
  [[nodiscard]] float probe(std::span<const Complex> samples, int frame, int bin);

  struct Peak {
    float level;
    int frame, bin;
  };
  // The local maxima that reach `level`, highest first, in the frames taken so far. In a frame
  // that is louder than the rest across the band, `level` rises with it.
  [[nodiscard]] std::vector<Peak> peaks(float level) const;

  // Power over the noise; 0 outside the band and in claimed cells. Near a step in the passband the
  // noise is that of the step's top, so that the step is not taken for a line.
  [[nodiscard]] float level(int frame, int bin) const {
    return holds(bin) ? std::max(cell(frame, bin), 0.0F) * level_scale_[bin] : 0;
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

  // Marks the cells as some line's, which hides them from the search for the next.
  void claim(const Patch& patch);
  // Measures the noise again, closely, from the cells that no line has claimed.
  void refine_noise();
  // Whether that noise has edges or humps too narrow for a flattening boxcar of this many bins.
  [[nodiscard]] bool defeats_flattening(int boxcar_bins) const;
  // Replaces the patches' content with noise. With `level_band`, it also makes the noise white.
  void erase(std::span<Complex> samples, std::vector<Patch> patches, bool level_band,
             std::uint64_t seed);

 private:
  [[nodiscard]] const float& cell(int frame, int bin) const {
    return power_[static_cast<std::size_t>(frame) * length_ + bin];
  }
  float* row(int frame) { return &power_[static_cast<std::size_t>(frame) * length_]; }
  void transform(std::span<const Complex> samples, int frame);
  void transform_back();  // spectrum_ becomes the samples that it stands for
  void take_frames(std::span<const Complex> samples, int first_frame);
  [[nodiscard]] std::vector<float> noise_by_band(int band_bins, int cells_per_band) const;
  void measure_noise();
  void measure_gains(int first_frame);
  void take_difference(int frame, std::span<const Patch> patches, std::span<const float> gains,
                       std::uint64_t seed);

  int length_, frames_;
  int frame_step_ = 2;  // between the frames taken so far
  kernels::cpu::Fft forward_, inverse_;
  std::vector<float> window_;
  kernels::cpu::Buffer<Complex> windowed_, spectrum_;
  std::vector<float> power_;  // [frame][bin]; negative once claimed
  std::vector<float> noise_, level_scale_;
  std::vector<float> gain_;  // by frame; 1 unless plainly louder or quieter than the rest
  float least_noise_ = 0;
  std::vector<float> highest_of_frame_;
};

}  // namespace multibeam::search::strong_lines
