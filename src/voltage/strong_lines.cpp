#include "src/voltage/strong_lines.h"

#include <algorithm>
#include <bit>
#include <cmath>

#include "kernels/noise.h"
#include "src/tracks/sameness.h"
#include "src/voltage/strong_lines/quiet.h"

namespace multibeam::voltage {
namespace {

using engine::LengthPlan;
using io::Detection;
using strong_lines::Line;

constexpr std::int64_t shortest_frame = 32;

// Near a second, where a tone at 10 Hz/s still stands out; longer at sample rates so low that the
// search's own spectra last minutes.
std::int64_t frame_samples(const engine::Plan& plan) {
  const auto samples = static_cast<std::uint64_t>(plan.shape.samples);
  const auto near_a_second = static_cast<std::uint64_t>(0.6 * plan.shape.sample_rate_hz);
  const std::uint64_t wanted = std::max<std::uint64_t>(
      {std::bit_ceil(near_a_second), plan.lengths.back().fft_length / 16U, 2 * shortest_frame});
  const std::uint64_t longest_that_divides = std::uint64_t{2} << std::countr_zero(samples);
  return static_cast<std::int64_t>(
      std::min({wanted, std::bit_floor(samples / 16), longest_that_divides}));
}

strong_lines::CleanerRules rules_for(const io::Settings& settings, const engine::Plan& plan) {
  const auto any_length = [&](auto has) { return std::ranges::any_of(plan.lengths, has); };
  const bool gaussians = any_length([](const LengthPlan& length) { return !!length.gaussians; });
  const bool pulses =
      any_length([](const LengthPlan& length) { return length.pulses || length.triplets; });
  return {.samples = plan.shape.samples,
          .sample_rate_hz = plan.shape.sample_rate_hz,
          .frame_samples = static_cast<int>(frame_samples(plan)),
          .boxcar_share = static_cast<double>(plan.flatten_boxcar) / plan.flatten_chunk,
          .strong_level = settings.strong_line_thresh,
          // The widest crossing that is fitted has a duty of 0.7, and a fading tone one of 0.5.
          .lasting_duty = gaussians ? 0.75 : 0.4,
          .transient_level = gaussians || pulses ? 3 * settings.strong_line_thresh : 0,
          .pulsed_level = pulses ? settings.strong_line_thresh / 4 : 0};
}

}  // namespace

bool StrongLineRemover::has_work(const io::Settings& settings, const engine::Plan& plan) {
  return settings.strong_line_thresh > 0 && frame_samples(plan) >= shortest_frame;
}

StrongLineRemover::StrongLineRemover(kernels::Device& device,
                                     kernels::Array<kernels::Complex>& on_host,
                                     const io::Settings& settings, const engine::Plan& plan)
    : shape_{plan.shape}, cleaner_{device, on_host, rules_for(settings, plan)} {
  for (const LengthPlan& length : plan.lengths) {
    if (length.carriers) carrier_length_ = length.fft_length;
    if (length.spikes) spike_lengths_.push_back(length.fft_length);
  }
}

std::vector<kernels::Outline> StrongLineRemover::outlines(kernels::Parts blocks) {
  std::vector<const kernels::Complex*> series;
  for (const std::span<kernels::Complex> block : blocks) {
    for (std::size_t at = 0; at < block.size(); at += shape_.samples) series.push_back(&block[at]);
  }
  return cleaner_.outlines(series);
}

std::vector<Detection> StrongLineRemover::remove(std::span<kernels::Complex> samples,
                                                 std::span<const kernels::Outline> outlines,
                                                 std::uint64_t seed) {
  std::vector<Detection> rows;
  for (int polarization = 0; polarization < shape_.polarizations; ++polarization) {
    if (!outlines.empty() && is_quiet(outlines[polarization], cleaner_.rules())) continue;
    const std::size_t earlier = rows.size();
    for (const Line& line :
         cleaner_.clean(samples.subspan(polarization * shape_.samples, shape_.samples),
                        kernels::derive_seed(seed, polarization))) {
      report(line, polarization, earlier, rows);
    }
  }
  for (Detection& row : rows) {
    row.start_frequency_hz = row.frequency_hz - row.drift_hz_s * row.time_s;
    row.mean_power = 1;
    row.score = row.power;
    row.origin = io::Origin::removed_line;
  }
  return rows;
}

// Only as a kind that was asked for. The first `earlier` rows are from other polarisations.
void StrongLineRemover::report(const Line& line, int polarization, std::size_t earlier,
                               std::vector<Detection>& rows) const {
  const double block_s = static_cast<double>(shape_.samples) / shape_.sample_rate_hz;
  const bool long_lived = line.lasting || line.duration_s > block_s / 2;
  if (!spike_lengths_.empty() && (carrier_length_ == 0 || !long_lived)) {
    rows.push_back(as_spike(line, polarization));
  } else if (carrier_length_ > 0) {
    const Detection row = as_carrier(line);
    const auto same = std::find_if(rows.begin(), rows.begin() + earlier, [&](const auto& other) {
      return other.kind == io::Kind::carrier &&
             tracks::coincides(row, other, shape_.sample_rate_hz);
    });
    if (same == rows.begin() + earlier) {
      rows.push_back(row);
    } else {
      same->power += row.power - 1;
    }
  }
}

Detection StrongLineRemover::as_carrier(const Line& line) const {
  const double bin_hz = shape_.sample_rate_hz / carrier_length_;
  return {.kind = io::Kind::carrier,
          .polarization = shape_.polarizations > 1 ? io::summed_polarizations : 0,
          .time_s = line.time_s,
          .frequency_hz = line.frequency_hz,
          .drift_hz_s = line.drift_hz_s,
          .fft_length = carrier_length_,
          .bandwidth_hz = std::max(bin_hz, line.spread_hz),
          .power = 1 + line.cn0_hz / bin_hz / shape_.polarizations,
          .merged = line.parts,
          .duration_s = line.duration_s};
}

// At the searched length that is nearest the frames in which it was measured.
Detection StrongLineRemover::as_spike(const Line& line, int polarization) const {
  const int length = std::ranges::min(spike_lengths_, {}, [&](int other) {
    return std::abs(std::log2(2.0 * other / line.frame_samples));
  });
  const double bin_hz = shape_.sample_rate_hz / length;
  return {.polarization = polarization,
          .time_s = line.peak_time_s,
          .frequency_hz = line.frequency_hz + line.drift_hz_s * (line.peak_time_s - line.time_s),
          .drift_hz_s = line.drift_hz_s,
          .fft_length = length,
          .bandwidth_hz = std::max(bin_hz, line.spread_hz),
          .power = 1 + line.peak_cn0_hz / bin_hz,
          .merged = line.parts,
          .duration_s = 1 / bin_hz};
}

}  // namespace multibeam::voltage
