#include "src/voltage/layout/scaling.h"

#include <fmt/format.h>

#include <algorithm>
#include <bit>
#include <cmath>

#include "io/error.h"
#include "io/settings/presets.h"
#include "kernels/filter_bank.h"
#include "src/engine/plan.h"

namespace multibeam::voltage {
namespace {

constexpr std::int64_t usual_block_samples = std::int64_t{1} << 20;
constexpr std::int64_t fewest_block_samples = 64;
// However slow the recording, these stay long enough to tell a line from the noise around it.
constexpr std::int64_t least_usual_block = 8192;
constexpr std::int64_t least_longest_fft = 1024;
constexpr std::int64_t least_flatten_chunk = 2048;
constexpr std::int64_t least_boxcar_bins = 128;
// A drift is tried at a length only if a tone takes this many spectra to cross the whole band.
constexpr double fewest_spectra_in_band = 8;

std::int64_t power_of_two_below(std::int64_t value) {
  return static_cast<std::int64_t>(std::bit_floor(static_cast<std::uint64_t>(value)));
}

bool has_preset_lengths(const io::Settings& settings) {
  static const auto quick = io::preset("quick").fft_lengths;
  static const auto full = io::preset("full").fft_lengths;
  return settings.fft_lengths == quick || settings.fft_lengths == full;
}

// By how much blocks and lengths shrink so that they last as long as the presets mean them to.
// Lengths that the user chose are left alone.
std::int64_t slowness(const io::Settings& settings, double sample_rate_hz) {
  if (!has_preset_lengths(settings)) return 1;
  return power_of_two_below(static_cast<std::int64_t>(std::clamp(
      settings.subband_hz / sample_rate_hz, 1.0, static_cast<double>(usual_block_samples))));
}

void limit_lengths(io::Settings& settings, std::int64_t longest) {
  std::erase_if(settings.fft_lengths, [&](std::int64_t length) { return length > longest; });
  if (settings.autocorr_fftlen > longest) settings.autocorr_fftlen = settings.fft_lengths.back();
}

void double_longest(io::Settings& settings, std::int64_t longest_that_fits) {
  std::vector<std::int64_t>& lengths = settings.fft_lengths;
  for (auto left = settings.extra_doublings; left > 0 && 2 * lengths.back() <= longest_that_fits;
       --left) {
    lengths.push_back(2 * lengths.back());
  }
  for (auto left = settings.extra_doublings; left < 0 && lengths.size() > 1; ++left)
    lengths.pop_back();
}

void limit_flattening(io::Settings& settings, std::int64_t chunk) {
  if (chunk >= settings.bsmooth_chunk_size) return;
  const std::int64_t boxcar = settings.bsmooth_boxcar_length;
  const std::int64_t same_width = boxcar * chunk / settings.bsmooth_chunk_size;
  settings.bsmooth_boxcar_length =
      std::min({std::max(same_width, least_boxcar_bins), boxcar, chunk});
  settings.bsmooth_chunk_size = chunk;
}

void limit_drift(Scaled& scaled, double sample_rate_hz) {
  io::Settings& settings = scaled.settings;
  const auto fastest_hz_s = [&](std::int64_t length) {
    return sample_rate_hz * sample_rate_hz / (fewest_spectra_in_band * static_cast<double>(length));
  };
  std::vector<io::DriftRange> ranges;
  std::int64_t longest_limited = 0;
  for (const io::DriftRange& range : settings.drift_ranges) {
    io::DriftRange unchanged{range.limit_hz_s};
    for (const std::int64_t length : settings.fft_lengths) {
      if (!range.fft_lengths.empty() && std::ranges::count(range.fft_lengths, length) == 0)
        continue;
      if (range.limit_hz_s <= fastest_hz_s(length)) {
        unchanged.fft_lengths.push_back(length);
      } else {
        ranges.push_back({fastest_hz_s(length), {length}});
        longest_limited = std::max(longest_limited, length);
      }
    }
    if (!unchanged.fft_lengths.empty()) ranges.push_back(unchanged);
  }
  if (longest_limited == 0) return;
  settings.drift_ranges = ranges;
  scaled.notes.push_back(fmt::format(
      "a faster tone would leave the band, so drift stops at ±{:.3g} Hz/s at FFT length {}, and "
      "at twice that for each halving of the length",
      fastest_hz_s(longest_limited), longest_limited));
}

}  // namespace

std::int64_t fewest_searchable_samples(const io::Settings& settings) {
  if (settings.fft_lengths.empty()) throw io::InputError{"fft_lengths is empty; name a length"};
  return std::max(fewest_block_samples, std::ranges::min(settings.fft_lengths));
}

double usual_step_widening(const io::Settings& settings) {
  // A tone is then smeared by up to 3/4 of a bin, which costs it 1% on average.
  constexpr double widest_step_bins = 1.5, most_widening = 3;
  static const io::Settings quick = io::preset("quick");
  const auto is_added = [&](io::Kind kind) {
    return settings.kinds.contains(kind) && !quick.kinds.contains(kind);
  };
  if (std::ranges::any_of(io::all_kinds, is_added) || settings.fft_lengths != quick.fft_lengths)
    return 1;
  return std::clamp(widest_step_bins / settings.chirp_resolution, 1.0, most_widening);
}

io::Settings with_room_for_drift(io::Settings settings, double sample_rate_hz, double duration_s,
                                 bool scanning) {
  using kernels::FilterBank;
  // Up to here, the tones that leave a subband's flat part take under 5% of all power with them.
  constexpr double farthest_share = 3 * (FilterBank::flat_share - FilterBank::owned_share);
  constexpr int most_widening = 8;
  if (settings.follow_ups == 0 || !has_preset_lengths(settings) ||
      settings.drift_ranges.size() != 1 || !settings.drift_ranges.front().fft_lengths.empty()) {
    return settings;
  }
  const double usual_s = usual_block_samples / settings.subband_hz;
  const bool is_one_block = !scanning && duration_s <= settings.whole_scan_s;
  const double default_s = is_one_block ? duration_s : usual_s;
  const double block_s = std::min(duration_s, settings.block_s > 0 ? settings.block_s : default_s);
  const double reach_hz = settings.drift_ranges.front().limit_hz_s * block_s / 2;
  for (int wider = 2; wider <= most_widening && reach_hz > farthest_share * settings.subband_hz &&
                      2 * settings.subband_hz < sample_rate_hz &&
                      4 * settings.subband_hz * block_s <= engine::most_block_samples;
       wider *= 2) {
    settings.block_s = block_s;
    settings.subband_hz *= 2;
    settings.bsmooth_chunk_size *= 2;
    settings.autocorr_fftlen *= 2;
    settings.pulse_fft_max *= 2;
    for (std::int64_t& length : settings.fft_lengths) length *= 2;
  }
  return settings;
}

Scaled scale_settings(const io::Settings& settings, double sample_rate_hz, std::int64_t samples,
                      bool scanning) {
  Scaled scaled{.settings = settings};
  io::Settings& chosen = scaled.settings;
  std::ranges::sort(chosen.fft_lengths);
  const std::int64_t longest_asked = chosen.fft_lengths.back();
  const std::int64_t slower = slowness(chosen, sample_rate_hz);
  const std::int64_t longest_useful =
      std::max(longest_asked / slower, std::min(longest_asked, least_longest_fft));

  std::int64_t wanted = std::max({usual_block_samples / slower, least_usual_block, longest_useful});
  if (settings.block_s > 0) {
    const double asked = std::min(settings.block_s * sample_rate_hz, static_cast<double>(samples));
    if (asked > engine::most_block_samples) {
      throw io::InputError{fmt::format("block_s is over the limit of {:.6g} s at this sample rate",
                                       engine::most_block_samples / sample_rate_hz)};
    }
    wanted = std::max<std::int64_t>(std::llround(asked), fewest_searchable_samples(settings));
  } else if (!scanning && samples <= engine::most_block_samples &&
             static_cast<double>(samples) <= settings.whole_scan_s * sample_rate_hz) {
    wanted = samples;
  }
  wanted = std::min(wanted, samples);

  const std::int64_t fitting = power_of_two_below(wanted);
  limit_lengths(chosen, std::min(longest_useful, fitting));
  const bool is_shortened = chosen.fft_lengths.back() < longest_asked;
  double_longest(chosen, std::min(fitting / 4, engine::longest_fft_length));
  limit_flattening(
      chosen, std::min(std::max(chosen.bsmooth_chunk_size / slower, least_flatten_chunk), fitting));
  limit_drift(scaled, sample_rate_hz);

  const std::int64_t unit = std::max(chosen.fft_lengths.back(), chosen.bsmooth_chunk_size);
  scaled.unit_samples = unit;
  scaled.block_samples = scanning && chosen.kinds.contains(io::Kind::gaussian)
                             ? fitting
                             : std::min((wanted + unit / 2) / unit, samples / unit) * unit;
  if (is_shortened) {
    scaled.notes.push_back(
        fmt::format("FFT lengths stop at {} because the {}", chosen.fft_lengths.back(),
                    fitting < longest_useful ? "block is short" : "rate is low"));
  }
  return scaled;
}

void flatten_as_wider_band(io::Settings& scaled, const io::Settings& asked, double sample_rate_hz) {
  const double share =
      asked.subband_hz / sample_rate_hz * asked.bsmooth_boxcar_length / asked.bsmooth_chunk_size;
  const std::int64_t bins = std::llround(std::min(share, 0.5) * scaled.bsmooth_chunk_size);
  scaled.bsmooth_boxcar_length = std::max(scaled.bsmooth_boxcar_length, bins);
}

}  // namespace multibeam::voltage
