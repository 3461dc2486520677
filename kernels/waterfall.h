#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "kernels/noise.h"

namespace multibeam::kernels {

struct Cell {
  int frame, bin;
};

struct Peak {
  float level;
  int frame, bin;
};

// Bins `low` to `high` of one frame. They may reach past the band's ends, and then wrap.
struct Patch {
  int frame, low, high;
  float keep = 0;  // the share of their amplitude that erase() leaves
};

// Straight paths through `seed`. Path k, from -each_way to each_way, moves 1.5·k bins in `span`
// frames.
struct Fan {
  Cell seed;
  int first_frame, last_frame, frame_step;
  int span, each_way;

  // Negative below the band. It is exact, so both twins sum the same cells.
  [[nodiscard]] MULTIBEAM_SHARED int bin(int frame, int path) const {
    const std::int64_t scaled =
        (2 * std::int64_t{seed.bin} + 1) * span + std::int64_t{3} * (frame - seed.frame) * path;
    return scaled < 0 ? -1 : static_cast<int>(scaled / (2 * span));
  }
};

struct FrameShape {
  int length = 0;  // a power of two
  int frames = 0;

  [[nodiscard]] MULTIBEAM_SHARED int hop() const { return length / 2; }
  // The block's ends cut these two frames in half, which splashes every line across the band.
  [[nodiscard]] MULTIBEAM_SHARED bool is_end(int frame) const {
    return frame <= 0 || frame >= frames - 1;
  }
  [[nodiscard]] int whole_even_frames() const { return (frames - 2) / 2; }
  // Cell `index` of `count` that are scattered through a band, in the even frames.
  [[nodiscard]] MULTIBEAM_SHARED Cell scattered(int band, int band_bins, int index,
                                                int count) const {
    const auto bin = static_cast<int>(random_word(band, index) >> 40) & (band_bins - 1);
    return {2 * (1 + index * ((frames - 2) / 2) / count), band * band_bins + bin};
  }
};

// What the whole even frames hold, in brief.
struct Outline {
  std::vector<float> means;        // the mean power in each Waterfall::mean_bins bins
  std::vector<float> highest;      // the highest in each Waterfall::scale_bins bins
  std::vector<float> frame_means;  // the mean power in each frame
  float mean_magnitude = 0;        // of their samples
};

// Powers of half-overlapping spectra of one block, where its samples lie. Frame f is centred on
// sample f·hop, and 0 Hz is bin length/2. The window's square sums to 1 across frames, so what is
// taken from the spectra can be taken from the samples exactly; its sidelobes fall 18 dB an octave.
class Waterfall {
 public:
  static constexpr int scale_bins = 16;  // that share a scale
  static constexpr int mean_bins = 4;    // that share a mean
  static constexpr int tile_bins = 8;    // that come to the host together
  static constexpr int shortest_outlined_length = 512;
  static constexpr float loudest_noise = 10;  // noise reaches this level once in 20,000
  // Frames overlap by half, so noise made in them comes out at half its power. The fill errs low:
  // too much would itself be a line.
  static constexpr float fill_share = 2 * 0.95F;

  Waterfall(int length, std::int64_t samples);
  virtual ~Waterfall() = default;

  [[nodiscard]] const FrameShape& shape() const { return shape_; }

  // The even frames, which cover the block once. Returns the highest power.
  virtual float take_even(const Complex* samples) = 0;
  virtual void take_odd(const Complex* samples) = 0;
  // The powers of some cells, with no frames taken.
  virtual std::vector<float> probe(const Complex* samples, std::span<const Cell> cells) = 0;
  // One for each of these series, with no frames taken. None if a card has no room for a frame.
  virtual std::vector<Outline> outlines(std::span<const Complex* const> series) = 0;

  // The median of `cells` scattered cells in each band.
  virtual std::vector<float> band_medians(int band_bins, int cells) = 0;
  // In every other frame from `first_frame` on, the median of power over `noise`, which is given
  // at evenly spaced bins.
  virtual std::vector<float> frame_medians(int first_frame, std::span<const float> noise) = 0;

  // For all that follow. A cell's level is its power times its scale, and a frame's gain is 1
  // unless it is plainly louder or quieter than the rest.
  virtual void set_levels(std::span<const float> scales, std::span<const float> gains) = 0;
  // The local maxima that reach `level`, times the gain of a loud frame, in no order.
  virtual std::vector<Peak> peaks(float level) = 0;
  // The sum of the levels along each path, over the gains of loud frames.
  virtual std::vector<float> sums_along(const Fan& fan) = 0;
  // The mean power of unclaimed noise in frames of gain 1. It is negative for bins with under an
  // eighth of the most such cells.
  virtual std::vector<float> noise_means() = 0;
  // Makes the cells' powers negative.
  virtual void claim(const Patch& patch) = 0;
  // Replaces the patches, which are sorted, with `noise`; then multiplies each bin by `levelling`,
  // unless that is empty.
  virtual void erase(Complex* samples, std::span<const Patch> patches, std::span<const float> noise,
                     std::span<const float> levelling, std::uint64_t seed) = 0;

  // A GPU sends the host only the tiles that it asks for.
  [[nodiscard]] float cell(int frame, int bin) {
    const std::size_t index = static_cast<std::size_t>(frame) * shape_.length + bin;
    if (!is_here_.empty() && !is_here_[index / tile_bins]) fetch_around({frame, bin});
    return cells_[index];
  }
  // Says that cells near these will be read, which saves asking for them one by one.
  virtual void expect(std::span<const Cell> /*cells*/) {}

 protected:
  virtual void fetch_around(Cell /*cell*/) {}
  // The Vorbis window. Its signs alternate, which moves 0 Hz to the middle bin.
  [[nodiscard]] std::vector<float> make_window() const;

  FrameShape shape_;
  float* cells_ = nullptr;             // [frame][bin], on the host
  std::vector<std::uint8_t> is_here_;  // by tile; empty if all are
};

}  // namespace multibeam::kernels
