#pragma once

// Follows weak carriers with longer and longer coherent spans. docs/follow-up.md has the method.
//
// The block is first cut into half-overlapping *frames*, each so short that no tone drifts within
// it. A frame has 2·hop channels. Frequencies here are in channels and times in frames, counted
// from the block's middle.

#include <cmath>
#include <cstddef>
#include <cstdint>
#include <vector>

#include "kernels/chirp_phase.h"
#include "kernels/portable.h"

namespace multibeam::kernels {

// A tone whose frequency is a parabola in time.
struct PhaseModel {
  double channel = 0;
  double drift = 0;
  double curvature = 0;

  [[nodiscard]] MULTIBEAM_SHARED double channel_at(double time) const {
    return channel + time * (drift + time * curvature / 2);
  }
  [[nodiscard]] MULTIBEAM_SHARED double turns_at(double time) const {
    return time * (channel + time * (drift / 2 + time * curvature / 6)) / 2;
  }
  MULTIBEAM_SHARED PhaseModel operator+(const PhaseModel& other) const {
    return {channel + other.channel, drift + other.drift, curvature + other.curvature};
  }
};

struct Followed {
  PhaseModel model;
  float first_power;   // the mean on the track that it started from
  float sum;           // of the last stage's powers, over its segments and the polarisations
  unsigned block = 0;  // among those that a GPU searches together
};

struct Framing {
  int hop;
  int frames;
  int polarizations;
  float sample_power;  // of the noise

  [[nodiscard]] MULTIBEAM_SHARED int channels() const { return 2 * hop; }
  [[nodiscard]] MULTIBEAM_SHARED double time_of(int frame) const {
    return frame + 0.5 - 0.5 * frames;
  }
  [[nodiscard]] MULTIBEAM_SHARED int first_sample(int frame) const { return frame * hop - hop / 2; }
  // Neighbouring frames are added up to `points` values along a model.
  [[nodiscard]] MULTIBEAM_SHARED int first_frame(int point, int points) const {
    return static_cast<int>(std::int64_t{point} * frames / points);
  }
};

// What to take from one frame for a model: its nearest channel, times weight·exp(2πi·phase).
struct Tap {
  int channel;
  float weight;  // evens out the noise, which falls with the window's gain between two channels
  Turns phase;
};

// A model in whole numbers, since most cards are slow at float64. Its place in the band and its
// phase both wrap, and both are polynomials in twice the time.
class Taps {
 public:
  MULTIBEAM_SHARED Taps(const PhaseModel& model, const Framing& shape)
      : frames_{shape.frames},
        channels_{static_cast<std::uint32_t>(shape.channels())},
        place_{to_turns((model.channel + 0.5) / channels_), to_turns(model.drift / 2 / channels_),
               to_turns(model.curvature / 8 / channels_)},
        phase_{to_turns(model.channel / 4), to_turns(model.drift / 16),
               to_turns(model.curvature / 96)} {}

  [[nodiscard]] MULTIBEAM_SHARED Tap at(int frame) const {
    const auto time = static_cast<Turns>(std::int64_t{2 * frame + 1 - frames_});
    const Turns in_band = place_[0] + time * (place_[1] + time * place_[2]);
    const Turns channel = (in_band >> 32) * channels_ >> 32;
    const auto past_edge = static_cast<std::uint32_t>(in_band * channels_ >> 40);
    const float off = static_cast<float>(past_edge) * 0x1p-24F - 0.5F;
    return {static_cast<int>(channel), 1 + 0.617F * off * off,
            (channel << 63) - time * (phase_[0] + time * (phase_[1] + time * phase_[2]))};
  }

 private:
  int frames_;
  std::uint32_t channels_;
  Turns place_[3], phase_[3];
};

inline constexpr int points_per_segment = 16;
inline constexpr int templates_per_group = 32;

// Cuts the block into coherent segments, and tries each offset from a model.
struct FollowStage {
  int segments = 0;
  float threshold = 0;  // on the highest sum
  double expected = 0;  // how many noise brings to this stage
  std::vector<PhaseModel> offsets;

  [[nodiscard]] int points() const { return segments * points_per_segment; }
  [[nodiscard]] int groups() const {
    return (static_cast<int>(offsets.size()) - 1) / templates_per_group + 1;
  }
};

// The phasors of a stage's offsets, as [group][point][real, imaginary][template], scaled so that
// noise gives each segment a mean power of 1.
std::vector<float> templates_of(const Framing& shape, const FollowStage& stage);

// Of the real part.
inline std::size_t template_index(const FollowStage& stage, std::size_t offset, int point) {
  return (offset / templates_per_group * stage.points() + point) * 2 * templates_per_group +
         offset % templates_per_group;
}

// The first stage keeps the highest track over a threshold in each *stripe* of bins of each pass.
// So a line can take only its own stripes' turns. A higher seed is a higher word, and 0 is none.
using Seed = std::uint64_t;

struct SeedRule {
  float threshold;
  int stripe_bits;  // at most 16
};

MULTIBEAM_SHARED Seed seed_of(std::uint32_t power_bits, int bin_in_stripe, int slope_bins) {
  return Seed{power_bits} << 32 | static_cast<Seed>(bin_in_stripe) << 16 |
         static_cast<std::uint16_t>(slope_bins);
}

// `stripe_bin` is the first of the seed's stripe, and `pass_drift` is in channels a frame.
MULTIBEAM_SHARED PhaseModel model_of(Seed seed, int stripe_bin, double pass_drift, int fft_length,
                                     const Framing& shape) {
  const double channels_per_bin = static_cast<double>(shape.channels()) / fft_length;
  const int bin = stripe_bin + static_cast<std::uint16_t>(seed >> 16);
  return {bin * channels_per_bin + pass_drift * shape.frames / 2,
          pass_drift + static_cast<std::int16_t>(seed) * channels_per_bin / shape.frames};
}

struct FollowRule {
  Framing shape{};
  SeedRule seeds{};
  int fft_length = 0;               // of the first stage
  std::vector<double> pass_drifts;  // of its passes
  std::vector<FollowStage> stages;  // the last has one segment

  [[nodiscard]] int stripes_per_pass() const { return fft_length >> seeds.stripe_bits; }
  [[nodiscard]] std::size_t stripes() const { return pass_drifts.size() * stripes_per_pass(); }
};

}  // namespace multibeam::kernels
