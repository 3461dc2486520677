#include "src/engine/plan.h"

#include <fmt/format.h>

#include <algorithm>
#include <bit>
#include <cmath>
#include <limits>
#include <tuple>

#include "io/error.h"
#include "src/engine/follow_plan.h"
#include "src/engine/length_rules.h"

namespace multibeam::engine {
namespace {

using io::Kind;

void require(bool holds, const std::string& otherwise) {
  if (!holds) throw io::InputError{otherwise};
}

bool is_power_of_two(std::int64_t value) {
  return value > 0 && std::has_single_bit(static_cast<std::uint64_t>(value));
}

void check_fit(const io::Settings& settings, const BlockShape& shape) {
  require(shape.samples > 0 && shape.samples <= most_block_samples,
          fmt::format("a block of {} samples is outside the limit of 1 to {}; change block_s",
                      shape.samples, most_block_samples));
  require(shape.sample_rate_hz > 0 && std::isfinite(shape.sample_rate_hz),
          "the sample rate must be a positive number");
  require(shape.polarizations >= 1 && shape.polarizations <= 4 && shape.ifft_len >= 1,
          "a block has 1 to 4 polarisations, and an ifft_len of at least 1");
  require(shape.angle_range_deg >= 0 && shape.beam_width_deg.value_or(1) > 0,
          "the beam width must be positive, and the slew not negative");
  require(!settings.fft_lengths.empty(), "fft_lengths is empty; name at least one length");
  for (const std::int64_t length : settings.fft_lengths) {
    require(
        is_power_of_two(length) && length >= shortest_fft_length && length <= longest_fft_length,
        fmt::format("FFT length {} is not a power of two from {} to {}", length,
                    shortest_fft_length, longest_fft_length));
    require(
        shape.samples % length == 0,
        fmt::format("FFT length {} does not divide a block of {} samples", length, shape.samples));
  }
  const std::int64_t chunk = settings.bsmooth_chunk_size;
  require(is_power_of_two(chunk) && shape.samples % chunk == 0,
          fmt::format("bsmooth_chunk_size {} must be a power of two that divides a block of {}",
                      chunk, shape.samples));
  require(settings.bsmooth_boxcar_length >= 1 && settings.bsmooth_boxcar_length <= chunk,
          "bsmooth_boxcar_length must be from 1 to bsmooth_chunk_size");
  require(settings.gauss_pot_length >= 4 && settings.gauss_pot_length <= most_gaussian_points,
          fmt::format("gauss_pot_length must be from 4 to {}", most_gaussian_points));
  require(settings.chirp_resolution > 0, "chirp_resolution must be positive");
  require(!shape.rules.steps_by_detectors || settings.coherence_s > 0,
          "coherence_s must be positive");
  require(settings.pulse_beams > 0 && settings.pulse_min > 0 && settings.pulse_max > 0 &&
              settings.triplet_min > 0 && settings.triplet_thresh > 0 && settings.pulse_thresh > 0,
          "pulse_beams, pulse_min, pulse_max, pulse_thresh, triplet_min and triplet_thresh must "
          "be positive");
  require(settings.pot_overlap_factor >= 0 && settings.pot_overlap_factor <= 1 &&
              settings.pot_t_offset >= 0,
          "pot_overlap_factor must be from 0 to 1, and pot_t_offset not negative");
}

// Adds the passes of one length, snapped to the grid that all lengths share.
void add_passes(Plan& plan, const LengthRules& rules, std::uint16_t length_index, double limit_hz_s,
                double grid_hz_s) {
  const LengthPlan& length = plan.lengths[length_index];
  if (limit_hz_s < 0) return;
  limit_hz_s += plan.shape.rules.drift_overshoot_steps * length.drift_step_hz_s;
  const double passes =
      static_cast<double>(plan.passes.size()) + 2 * limit_hz_s / length.drift_step_hz_s;
  require(passes <= most_passes,
          fmt::format("the plan needs over {} passes a block; lower the drift limit or raise "
                      "chirp_resolution",
                      most_passes));
  double rate_hz_s = 0;
  for (std::int64_t step = 0; rate_hz_s <= limit_hz_s; ++step) {
    const double snapped_hz_s = std::floor(rate_hz_s / grid_hz_s + 0.5) * grid_hz_s;
    const bool pulses = length.pulses && (!rules.folds_every_other_rate() || step % 2 == 0);
    plan.passes.push_back({snapped_hz_s, length_index, pulses});
    if (step > 0) plan.passes.push_back({-snapped_hz_s, length_index, pulses});
    rate_hz_s += length.drift_step_hz_s;
  }
}

bool has_detector(const LengthPlan& length) {
  return length.spikes || length.autocorrelations || length.gaussians || length.triplets ||
         length.pulses || length.carriers;
}

void note_missing_kinds(Plan& plan, const io::KindSet& kinds, const LengthRules& rules) {
  const auto note = [&](Kind kind, auto rule, const std::string& why) {
    const auto runs = [&](const LengthPlan& length) { return (length.*rule).has_value(); };
    if (kinds.contains(kind) && std::ranges::none_of(plan.lengths, runs)) {
      plan.notes.push_back(fmt::format("the {} search is off: {}", io::name_of(kind), why));
    }
  };
  note(Kind::spike, &LengthPlan::spikes, "no FFT length is as long as spike_thresh");
  note(Kind::autocorr, &LengthPlan::autocorrelations, "autocorr_fftlen is not among the lengths");
  note(Kind::gaussian, &LengthPlan::gaussians, rules.why_no_gaussians());
  note(Kind::triplet, &LengthPlan::triplets, "no length gives a window of a usable width");
  note(Kind::pulse, &LengthPlan::pulses, "no length gives a window of a usable width");
}

}  // namespace

Plan make_plan(const io::Settings& settings, const BlockShape& shape) {
  check_fit(settings, shape);
  Plan plan{.shape = shape,
            .flatten_chunk = static_cast<int>(settings.bsmooth_chunk_size),
            .flatten_boxcar = static_cast<int>(settings.bsmooth_boxcar_length),
            .first_bin = shape.rules.first_bin,
            .max_signals = shape.rules.stops_at_max_signals ? settings.max_signals : 0};
  const LengthRules rules{settings, shape};
  std::vector<std::int64_t> fft_lengths = settings.fft_lengths;
  std::ranges::sort(fft_lengths);
  fft_lengths.erase(std::unique(fft_lengths.begin(), fft_lengths.end()), fft_lengths.end());

  double grid_hz_s = std::numeric_limits<double>::infinity();
  for (const std::int64_t fft_length : fft_lengths) {
    LengthPlan length = rules.plan_length(static_cast<int>(fft_length));
    grid_hz_s = std::min(grid_hz_s, length.drift_step_hz_s);
    const bool searched = has_detector(length) && drift_limit_hz_s(settings, fft_length) >= 0;
    if (searched) plan.lengths.push_back(std::move(length));
  }
  for (std::size_t index = 0; index < plan.lengths.size(); ++index) {
    add_passes(plan, rules, static_cast<std::uint16_t>(index),
               drift_limit_hz_s(settings, plan.lengths[index].fft_length), grid_hz_s);
  }
  std::ranges::sort(plan.passes, {}, [](const Pass& pass) {
    return std::tuple{std::abs(pass.drift_hz_s), pass.drift_hz_s < 0, pass.length_index};
  });
  for (std::uint32_t pass = 0; pass < plan.passes.size(); ++pass) {
    plan.lengths[plan.passes[pass].length_index].passes.push_back(pass);
  }
  note_missing_kinds(plan, settings.kinds, rules);
  require(!plan.passes.empty(),
          "nothing to search: " + (plan.notes.empty() ? "no kind or drift range fits any FFT length"
                                                      : plan.notes.front()));
  plan.curvatures_hz_s2 = curvatures_for(settings, plan);
  plan.follow_up = follow_up_for(settings, plan);
  return plan;
}

double bin_frequency_hz(const BlockShape& shape, int fft_length, std::int64_t bin) {
  const bool below_base = bin >= fft_length - fft_length / (2 * shape.ifft_len);
  return shape.sample_rate_hz * static_cast<double>(below_base ? bin - fft_length : bin) /
         fft_length;
}

double wrap_into_band_hz(const BlockShape& shape, double frequency_hz) {
  const double width_hz = shape.sample_rate_hz;
  const double lowest_hz = -width_hz / (2 * static_cast<double>(shape.ifft_len));
  return frequency_hz - width_hz * std::floor((frequency_hz - lowest_hz) / width_hz);
}

}  // namespace multibeam::engine
