#include "src/engine/length_rules.h"

#include <fmt/format.h>

#include <algorithm>
#include <bit>
#include <cmath>
#include <limits>

#include "io/error.h"
#include "kernels/gaussian_score.h"
#include "src/statistics/gamma.h"

namespace multibeam::engine {
namespace {

using io::Kind;

constexpr double widths_per_sigma = 2.35482;
constexpr int widest_half_width = 15;  // of 64 points: a wider crossing leaves no baseline
constexpr int narrowest_fold_window = 5;

int rounded(double value) { return static_cast<int>(std::floor(std::fmin(value, 1e9) + 0.5)); }

double fold_threshold(int adds, int bins, double pulse_thresh) {
  return statistics::noise_sum_limit(adds, -pulse_thresh - std::log(std::max(bins, 1)));
}

bool covers(const io::DriftRange& range, std::int64_t fft_length) {
  return range.fft_lengths.empty() || std::ranges::count(range.fft_lengths, fft_length) > 0;
}

}  // namespace

// Ranges that share a length share their rates too, so only the widest matters.
double drift_limit_hz_s(const io::Settings& settings, std::int64_t fft_length) {
  double limit_hz_s = -1;
  for (const io::DriftRange& range : settings.drift_ranges) {
    if (covers(range, fft_length)) limit_hz_s = std::max(limit_hz_s, range.limit_hz_s);
  }
  return limit_hz_s;
}

LengthRules::LengthRules(const io::Settings& settings, const BlockShape& shape)
    : settings_{settings},
      shape_{shape},
      block_s_{static_cast<double>(shape.samples) / shape.sample_rate_hz},
      beams_crossed_{shape.beam_width_deg ? shape.angle_range_deg / *shape.beam_width_deg : 0},
      sigma_points_{static_cast<double>(settings.gauss_pot_length) / widths_per_sigma /
                    beams_crossed_} {
  const double slew_deg_s = shape.angle_range_deg / block_s_;
  const int half_width = rounded(sigma_points_);
  // SETI@home's slew limits suit Arecibo's beam. Any other is judged by the crossing's width.
  fits_gaussians_ = shape.rules.gaussians_by_slew
                        ? settings.pot_min_slew <= slew_deg_s && slew_deg_s <= settings.pot_max_slew
                        : settings.kinds.contains(Kind::gaussian) && half_width >= 1 &&
                              half_width <= widest_half_width * settings.gauss_pot_length / 64;

  const double window_samples =
      static_cast<double>(shape.samples) / (std::max(beams_crossed_, 1.0) * settings.pulse_beams);
  shortest_fold_length_ = std::ceil(window_samples / static_cast<double>(settings.pulse_max));
  longest_window_length_ =
      std::min(std::floor(window_samples / static_cast<double>(settings.pulse_min)),
               static_cast<double>(settings.pulse_fft_max));
  // A window of mean 1 sums to its width, so no fold of a narrower one can pass.
  for (const std::int64_t length : settings.fft_lengths) {
    const int width = rounded(window_samples / static_cast<double>(length));
    if (static_cast<double>(length) <= longest_window_length_ &&
        fold_threshold(3, (width / 2 + 1) / 2, settings.pulse_thresh) <= width) {
      longest_fold_length_ = std::max(longest_fold_length_, length);
    }
  }
}

LengthPlan LengthRules::plan_length(int fft_length) const {
  const io::KindSet& kinds = settings_.kinds;
  const io::PlanRules& rules = shape_.rules;
  LengthPlan length{.fft_length = fft_length,
                    .spectra = static_cast<int>(shape_.samples / fft_length)};
  length.windows = windows(length.spectra);
  if (kinds.contains(Kind::spike) && fft_length >= std::ceil(settings_.spike_thresh)) {
    length.spikes = {static_cast<float>(settings_.spike_thresh), rules.first_bin,
                     rules.every_spike};
  }
  if (kinds.contains(Kind::autocorr) && fft_length == settings_.autocorr_fftlen) {
    length.autocorrelations = {static_cast<float>(settings_.autocorr_thresh), 1, false};
  }
  if (kinds.contains(Kind::gaussian) && fits_gaussians(fft_length)) {
    const kernels::GaussianRule rule = gaussian_rule(length.spectra);
    const bool has_baseline = 2 * rule.half_width < rule.points / 2;
    const bool has_offsets = 2 * rule.edge < rule.points;
    if (has_offsets && (rules.gaussians_by_slew || has_baseline) &&
        length.spectra % rule.points == 0) {
      length.gaussians = rule;
    }
  }
  const double width = length.windows.width;
  if (kinds.contains(Kind::triplet) && width >= static_cast<double>(settings_.triplet_min) &&
      width >= std::ceil(3 * settings_.triplet_thresh) &&
      width <= static_cast<double>(settings_.triplet_max)) {
    constexpr std::int64_t unlimited = std::numeric_limits<int>::max();
    const std::int64_t most = settings_.max_signals > 0 ? settings_.max_signals : unlimited;
    length.triplets = {static_cast<float>(settings_.triplet_thresh), !rules.every_triplet,
                       static_cast<int>(std::min(most, unlimited))};
  }
  if (kinds.contains(Kind::pulse) && folds(fft_length) && width >= narrowest_fold_window) {
    add_pulses(length);
  }
  length.drift_step_hz_s = drift_step_hz_s(length);
  if (kinds.contains(Kind::carrier) && fft_length == std::ranges::max(settings_.fft_lengths)) {
    length.carriers = carrier_rule(length);
  }
  return length;
}

std::string LengthRules::why_no_gaussians() const {
  if (!shape_.beam_width_deg) return "the beam width is unknown (see `beam_width_deg`)";
  if (beams_crossed_ == 0) return "the beam does not move (see `slew_deg_s`)";
  if (!fits_gaussians_) return "a source crosses the beam too slowly or too fast for one block";
  return "no FFT length gives a multiple of gauss_pot_length spectra";
}

bool LengthRules::fits_gaussians(int fft_length) const {
  return fits_gaussians_ && fft_length <= shape_.samples / settings_.gauss_pot_length;
}

bool LengthRules::folds(int fft_length) const {
  return fft_length >= shortest_fold_length_ && fft_length <= longest_fold_length_ &&
         (!fits_gaussians_ || fits_gaussians(fft_length));
}

kernels::Windows LengthRules::windows(int spectra) const {
  const double per_beam =
      beams_crossed_ < settings_.pulse_beams ? spectra : spectra / beams_crossed_;
  const int width = std::min(rounded(per_beam * settings_.pulse_beams), spectra);
  const int advance = std::max(width - rounded(per_beam * settings_.pot_overlap_factor), 1);
  return {spectra, width, advance, (spectra - width + advance - 1) / advance + 1};
}

kernels::GaussianRule LengthRules::gaussian_rule(int spectra) const {
  const auto points = static_cast<int>(settings_.gauss_pot_length);
  return {.points = points,
          .spectra_per_point = spectra / points,
          .half_width = rounded(sigma_points_),
          .edge = rounded(settings_.pot_t_offset * sigma_points_),
          .sigma = static_cast<float>(sigma_points_),
          .power_threshold = static_cast<float>(settings_.gauss_power_thresh),
          .peak_threshold = static_cast<float>(settings_.gauss_peak_power_thresh),
          .chisqr_threshold = static_cast<float>(settings_.gauss_chi_sq_thresh),
          .null_chisqr_threshold = static_cast<float>(settings_.gauss_null_chi_sq_thresh),
          .score_at_thresholds = static_cast<float>(kernels::gaussian_evidence(
              points, settings_.gauss_chi_sq_thresh, settings_.gauss_null_chi_sq_thresh))};
}

kernels::CarrierRule LengthRules::carrier_rule(const LengthPlan& length) const {
  const double bin_hz = shape_.sample_rate_hz / length.fft_length;
  // Slopes reach half-way to the next pass. Up to 3/4 of a bin may be left at the block's end,
  // which is 3/8 of a bin on either side of the middle.
  const double half_step_bins = length.drift_step_hz_s / 2 * block_s_ / bin_hz;
  const int steepest = std::clamp(rounded(half_step_bins - 0.25), 0, length.fft_length / 2);
  const int adds = length.spectra * shape_.polarizations;
  const double threshold =
      settings_.carrier_snr > 0
          ? 1 + settings_.carrier_snr / std::sqrt(adds)
          : statistics::noise_sum_limit(adds, -settings_.carrier_thresh) / adds;
  return {.spectra = length.spectra,
          .steepest_slope_bins = steepest,
          .noise_power = 2.0F * static_cast<float>(length.fft_length) /
                         static_cast<float>(settings_.bsmooth_chunk_size),
          .threshold = static_cast<float>(threshold)};
}

// A tone must stay in its bin for as long as any detector at this length watches it.
double LengthRules::drift_step_hz_s(const LengthPlan& length) const {
  constexpr double forever = std::numeric_limits<double>::infinity();
  const double spectrum_s = length.fft_length / shape_.sample_rate_hz;
  const double in_beam_s = beams_crossed_ > 0 ? block_s_ / beams_crossed_ : forever;
  const double slowest_crossing_s =
      shape_.beam_width_deg.value_or(forever) / settings_.pot_min_slew;
  const bool windowed = length.fft_length <= longest_window_length_ &&
                        length.fft_length <= shape_.samples / settings_.triplet_min;
  double watched_s = spectrum_s;
  if (fits_gaussians(length.fft_length)) {
    watched_s = 2 * in_beam_s;
  } else if (windowed) {
    watched_s = std::min(in_beam_s, slowest_crossing_s);
  }
  const auto step_hz_s = [&](double seconds) {
    return settings_.chirp_resolution / (seconds * length.fft_length / shape_.sample_rate_hz);
  };
  if (!shape_.rules.steps_by_detectors) return step_hz_s(watched_s);
  if (length.gaussians || length.triplets || length.pulses) {
    return step_hz_s(std::max(std::min({watched_s, settings_.coherence_s, block_s_}), spectrum_s));
  }
  // Carriers are sought half a step past the last rate, so a narrow range keeps narrow steps.
  const double limit_hz_s = drift_limit_hz_s(settings_, length.fft_length);
  const double widest_hz_s = settings_.step_widening * step_hz_s(spectrum_s);
  return std::max(step_hz_s(spectrum_s), std::min(limit_hz_s, widest_hz_s));
}

void LengthRules::add_pulses(LengthPlan& length) const {
  const int width = length.windows.width;
  if (width > widest_fold_window) {
    throw io::InputError{fmt::format(
        "FFT length {} would fold windows of {} spectra, past the limit of {}; lower pulse_max",
        length.fft_length, width, widest_fold_window)};
  }
  const kernels::PulseRule rule{
      .levels = 1 + static_cast<int>(std::bit_width(static_cast<unsigned>(width / 32))),
      .profile_limit = static_cast<int>(std::min<std::int64_t>(settings_.pulse_pot_length, width)),
      .limits_pitch = width / kernels::fewest_first_adds + 1,
      .display_threshold = static_cast<float>(settings_.pulse_display_thresh)};
  length.pulses = rule;
  length.fold_limits.assign(kernels::fold_limit_index(rule, kernels::most_first_adds + 1, 0, 0),
                            std::numeric_limits<float>::infinity());
  for (int adds = kernels::fewest_first_adds; adds <= kernels::most_first_adds; ++adds) {
    const int fewest = kernels::fold_bins(kernels::shortest_span(width, adds) + 1, adds);
    const int most = kernels::fold_bins(kernels::longest_span(width, adds), adds);
    for (int halvings = 0; halvings < rule.levels; ++halvings) {
      float limit = 0;
      for (int bins = fewest; bins <= most; ++bins) {
        if (bins == fewest || bins % (1 << halvings) == 0) {
          const int all_adds = adds << halvings;
          limit = static_cast<float>(
              fold_threshold(all_adds, bins >> halvings, settings_.pulse_thresh) / all_adds);
        }
        length.fold_limits[kernels::fold_limit_index(rule, adds, bins, halvings)] = limit;
      }
    }
  }
}

}  // namespace multibeam::engine
