#include "src/voltage/block/condition.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <functional>
#include <numbers>
#include <vector>

#include "kernels/cpu/fft.h"
#include "kernels/median.h"
#include "kernels/noise.h"

namespace multibeam::voltage {
namespace {

using kernels::Complex;
using kernels::Device;
using kernels::Interval;
using kernels::cpu::Buffer;
using kernels::cpu::Fft;

constexpr int frame_samples = 256;
constexpr std::size_t most_frames = 63;
constexpr int line_guard_bins = 8;  // a median over twice this many bins passes over a line

std::vector<Interval> holes_of(const Series& series) {
  std::vector<Interval> places;
  for (const Hole& hole : *series.holes) {
    if (hole.polarization == series.polarization) places.push_back({hole.begin, hole.end});
  }
  return places;
}

// Some whole frames, spread evenly over what lies between the holes.
std::vector<Interval> frames_between(std::vector<Interval> holes, std::int64_t samples) {
  holes.push_back({samples, samples});
  std::vector<Interval> all;
  std::int64_t at = 0;
  for (const Interval& hole : holes) {
    for (; at + frame_samples <= hole.begin; at += frame_samples) {
      all.push_back({at, at + frame_samples});
    }
    at = hole.end;
  }
  std::vector<Interval> some(std::min(all.size(), most_frames));
  for (std::size_t index = 0; index < some.size(); ++index) {
    some[index] = all[index * all.size() / some.size()];
  }
  return some;
}

std::array<float, frame_samples> make_sine_window() noexcept {
  std::array<float, frame_samples> window{};
  for (int at = 0; at < frame_samples; ++at) {
    window[at] =
        std::sin(std::numbers::pi_v<float> * (static_cast<float>(at) + 0.5F) / frame_samples);
  }
  return window;
}

const std::array<float, frame_samples> sine_window = make_sine_window();

// Medians are dear, so only at an edge in the band does every bin get its own.
std::vector<float> sample_band(const std::function<float(int)>& level_at) {
  constexpr int step = line_guard_bins;
  constexpr float edge_ratio = 1.5;
  std::vector<float> levels(frame_samples);
  for (int bin = 0; bin < frame_samples; bin += step) levels[bin] = level_at(bin);
  for (int bin = 0; bin < frame_samples; bin += step) {
    const float from = levels[bin];
    const float to = levels[(bin + step) % frame_samples];
    const bool edge = std::max(from, to) > edge_ratio * std::min(from, to);
    for (int past = 1; past < step; ++past) {
      levels[bin + past] =
          edge ? level_at(bin + past) : std::lerp(from, to, static_cast<float>(past) / step);
    }
  }
  return levels;
}

// The noise's rms amplitude as each frequency has it, from frames that lie end to end.
std::vector<float> noise_shape(std::span<const Complex> samples) {
  static const Fft fft{{.length = frame_samples, .in_place = true}};
  const std::size_t frames = samples.size() / frame_samples;
  Buffer<Complex> spectra{frames * frame_samples};
  for (std::size_t frame = 0; frame < frames; ++frame) {
    Complex* spectrum = &spectra[frame * frame_samples];
    const Complex* from = &samples[frame * frame_samples];
    for (int at = 0; at < frame_samples; ++at) {
      spectrum[at] = from[at] * (sine_window[at] * sine_window[at]);
    }
    fft.run(spectrum, spectrum);
  }
  // The Hann window's energy, and the median of noise power over its mean.
  constexpr float gain = 0.375F * frame_samples * std::numbers::ln2_v<float>;
  std::vector<float> powers;
  return sample_band([&](int bin) {
    powers.clear();
    for (std::size_t frame = 0; frame < frames; ++frame) {
      for (int near = bin - line_guard_bins; near <= bin + line_guard_bins; ++near) {
        powers.push_back(
            std::norm(spectra[frame * frame_samples + (near + frame_samples) % frame_samples]));
      }
    }
    return std::sqrt(kernels::median_of(powers) / gain);
  });
}

// Half-overlapping frames under a sine window add up to steady noise. `out` has the
// holes end to end.
void add_shaped_noise(const std::vector<float>& shape, std::span<const Interval> holes,
                      std::uint64_t seed, std::span<Complex> out) {
  static const Fft inverse{{.length = frame_samples,
                            .direction = kernels::cpu::FftDirection::inverse,
                            .in_place = true}};
  Buffer<Complex> frame{frame_samples};
  std::int64_t drawn = 0;
  for (const Interval& hole : holes) {
    for (auto start = hole.begin - frame_samples / 2; start < hole.end;
         start += frame_samples / 2) {
      kernels::fill_noise(seed, drawn++ * frame_samples, 1 / std::sqrt(float{frame_samples}),
                          frame);
      for (int bin = 0; bin < frame_samples; ++bin) frame[bin] *= shape[bin];
      inverse.run(frame.data(), frame.data());
      const std::int64_t end = std::min(start + frame_samples, hole.end);
      for (std::int64_t at = std::max(start, hole.begin); at < end; ++at) {
        out[at - hole.begin] += frame[at - start] * sine_window[at - start];
      }
    }
    out = out.subspan(hole.size());
  }
}

// The holes are zero.
void fill_holes(Device& device, const Series& series) {
  const std::span<Complex> samples = series.samples;
  const std::vector<Interval> holes = holes_of(series);
  const std::int64_t good = samples_outside_holes(series);
  if (good == std::ssize(samples)) return;
  // A receiver's constant offset goes on through the holes, or their edges would be steps.
  const std::complex<double> sum = device.total(samples);
  // An offset that chance could give is left out, or it would be a line in a long hole.
  constexpr double least_offset_power = 25;
  const bool has_offset = std::norm(sum) > least_offset_power * static_cast<double>(good);
  const Complex mean{has_offset ? sum / static_cast<double>(good) : 0};
  const std::vector<Complex> frames =
      device.gather(samples.data(), frames_between(holes, std::ssize(samples)));
  const float white = std::sqrt(std::max(1 - std::norm(mean), 1e-6F));
  std::vector<Complex> filling(samples.size() - good, mean);
  add_shaped_noise(frames.empty() ? std::vector(frame_samples, white) : noise_shape(frames), holes,
                   series.seed, filling);
  device.scatter(samples.data(), holes, filling);
}

// Values near the largest float can overflow in the channeliser. Returns the energy of the rest.
double make_holes_of_overflows(Device& device, const Series& series) {
  std::ranges::copy(frontend::find_holes(device, series.samples, 0, series.polarization,
                                         std::ssize(series.samples)),
                    std::back_inserter(*series.holes));
  join_holes(*series.holes, 0);
  device.scatter(series.samples.data(), holes_of(series), {});
  return device.energies({&series.samples, 1}).front();
}

}  // namespace

std::int64_t samples_outside_holes(const Series& series) {
  const std::int64_t samples = std::ssize(series.samples);
  return samples - samples_in_holes(*series.holes, series.polarization, 0, samples);
}

void condition(Device& device, std::span<const Series> all) {
  std::vector<std::span<Complex>> parts;
  for (const Series& series : all) {
    device.scatter(series.samples.data(), holes_of(series), {});
    parts.push_back(series.samples);
  }
  std::vector<double> energies = device.energies(parts);
  std::vector<double> factors(all.size(), 1);
  for (std::size_t at = 0; at < all.size(); ++at) {
    if (!std::isfinite(energies[at])) energies[at] = make_holes_of_overflows(device, all[at]);
    const auto good = static_cast<double>(samples_outside_holes(all[at]));
    if (energies[at] > 0) factors[at] = std::sqrt(good / energies[at]);
  }
  device.scale(parts, factors);
  for (std::size_t at = 0; at < all.size(); ++at) {
    energies[at] > 0 ? fill_holes(device, all[at]) : device.fill_noise(parts[at], all[at].seed);
  }
}

void mute_clicks(Device& device, std::span<const Series> all) {
  constexpr std::size_t reach = 16;
  constexpr float loudest_noise = 12;
  std::vector<std::span<Complex>> ends;
  for (const Series& series : all) {
    ends.insert(ends.end(), {series.samples.first(reach), series.samples.last(reach)});
  }
  device.mute(ends, loudest_noise);
}

}  // namespace multibeam::voltage
