#pragma once

#include <limits>
#include <span>
#include <vector>

#include "kernels/noise_line.h"

namespace multibeam::spectra {

inline constexpr float missing = std::numeric_limits<float>::quiet_NaN();

// The channels from `first` up to `end`.
struct Channels {
  int first = 0;
  int end = 0;

  [[nodiscard]] int count() const { return end - first; }
};

// The noise about one pixel.
struct LocalNoise {
  kernels::NoiseLine line;
  double level = 0;
  double level_variance = 0;  // of that estimate, in squared sigmas

  // The deviation over the level. 0 where the level was taken off, and so says nothing.
  [[nodiscard]] double relative_sigma() const {
    return level * line.per_sigma > 0.5 ? 1 / (level * line.per_sigma) : 0;
  }
};

// A rectangle of power, and its noise, which is measured where it is first asked for. NaN marks a
// pixel that is missing, or that belongs to a signal which has been found.
class Pixels {
 public:
  // `power` is [row][channel].
  Pixels(std::span<float> power, int rows, int block_channels);

  [[nodiscard]] int rows() const { return rows_; }
  [[nodiscard]] int channels() const { return channels_; }
  [[nodiscard]] int block_channels() const { return block_channels_; }
  [[nodiscard]] int blocks() const { return static_cast<int>(blocks_.size()); }
  [[nodiscard]] int block_of(double channel) const;
  [[nodiscard]] std::span<float> power() const { return power_; }
  [[nodiscard]] std::span<float> row(int row) const {
    return power_.subspan(static_cast<std::size_t>(row) * channels_, channels_);
  }
  [[nodiscard]] Channels clipped(Channels channels) const;
  [[nodiscard]] Channels whole_blocks(Channels channels) const;

  std::span<const kernels::NoiseLine> lines_of(int block);
  LocalNoise noise_at(int row, double channel);
  // From channel `first` on. What is missing or beyond the edges is 0.
  void load_sigmas(int row, int first, std::span<float> sigmas);

  // After these channels were changed.
  void forget_noise(Channels channels);
  // Measures the noise around these channels of each row, as if they were missing.
  void measure_noise_without(std::span<const Channels> of_rows);
  // For noise that no straight line fits: these channels' blocks are measured in shorter parts
  // from now on. False if they are as short as can be.
  bool shorten_parts(Channels channels);

 private:
  struct Block {
    Channels channels;
    int parts = 1;
    bool measured = false;
    std::vector<kernels::NoiseLine> lines;  // [row][part]

    [[nodiscard]] Channels part(int index) const;
    [[nodiscard]] int part_of(int channel) const;
  };

  const Block& measured(int index);

  std::span<float> power_;
  int rows_;
  int channels_;
  int block_channels_;
  std::vector<Block> blocks_;
};

}  // namespace multibeam::spectra
