#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "io/settings/plan_rules.h"
#include "io/settings/settings.h"
#include "kernels/detector_rules.h"
#include "kernels/follow_up.h"

namespace multibeam::engine {

// The limits of a plan, well above real use.
inline constexpr std::int64_t shortest_fft_length = 8;
inline constexpr std::int64_t longest_fft_length = std::int64_t{1} << 22;
inline constexpr std::int64_t most_block_samples = std::int64_t{1} << 25;
inline constexpr std::int64_t most_passes = 20'000'000;
inline constexpr std::int64_t most_gaussian_points = 1024;
inline constexpr std::int64_t widest_fold_window = std::int64_t{1} << 18;  // spectra

// What the plan needs to know about the blocks that it will search.
struct BlockShape {
  std::int64_t samples = 0;  // a multiple of every FFT length and of the flattening chunk
  double sample_rate_hz = 0;
  int polarizations = 1;
  double angle_range_deg = 0;  // how far the beam moves in one block
  std::optional<double> beam_width_deg;
  io::PlanRules rules;
  std::int64_t ifft_len = 1;  // the band reaches 1 / (2 · ifft_len) of its width below bin 0
  bool operator==(const BlockShape&) const = default;
};

// One drift rate at one FFT length.
struct Pass {
  double drift_hz_s = 0;
  std::uint16_t length_index = 0;  // into Plan::lengths
  bool pulses = false;
};

// What is done at one FFT length. A detector runs if its rule is there.
struct LengthPlan {
  int fft_length = 0;
  int spectra = 0;
  double drift_step_hz_s = 0;
  std::optional<kernels::PeakRule> spikes;
  std::optional<kernels::PeakRule> autocorrelations;  // first_bin 1; always the highest lag alone
  std::optional<kernels::GaussianRule> gaussians;
  kernels::Windows windows{};
  std::optional<kernels::TripletRule> triplets;
  std::optional<kernels::PulseRule> pulses;  // on the passes that are marked
  std::vector<float> fold_limits;            // see kernels::fold_limit_index()
  std::optional<kernels::CarrierRule> carriers;
  std::vector<std::uint32_t> passes;  // positions in Plan::passes, ascending
};

struct FollowUp {
  kernels::FollowRule rule;
  double trials = 0;  // the separate chances that noise has to pass its last threshold
};

// A plain value, computed once from the settings.
struct Plan {
  BlockShape shape;
  int flatten_chunk = 0;
  int flatten_boxcar = 0;
  int first_bin = 0;             // 1 if bin 0 is not searched
  std::int64_t max_signals = 0;  // 0: no limit
  std::vector<LengthPlan> lengths;
  std::vector<Pass> passes;  // in search order
  // Carriers are sought at the last length. A caller takes each curvature out of the samples in
  // turn.
  std::vector<double> curvatures_hz_s2{0};
  std::optional<FollowUp> follow_up;
  std::vector<std::string> notes;  // kinds that were asked for and cannot be searched, and why

  [[nodiscard]] double duration_s() const {
    return static_cast<double>(shape.samples) / shape.sample_rate_hz;
  }
  [[nodiscard]] const LengthPlan& length_of(std::uint32_t pass) const {
    return lengths[passes[pass].length_index];
  }
};

// Throws io::InputError if the settings do not fit the shape, or the plan passes a limit.
Plan make_plan(const io::Settings& settings, const BlockShape& shape);

// A bin's frequency relative to bin 0.
double bin_frequency_hz(const BlockShape& shape, int fft_length, std::int64_t bin);

// Brings a frequency relative to bin 0 into the band.
double wrap_into_band_hz(const BlockShape& shape, double frequency_hz);

}  // namespace multibeam::engine
