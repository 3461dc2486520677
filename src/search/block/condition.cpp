#include "src/search/block/condition.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <functional>
#include <numbers>
#include <vector>

#include "kernels/cpu/fft.h"
#include "kernels/cpu/levels.h"
#include "kernels/median.h"
#include "kernels/noise.h"

namespace multibeam::search {
namespace {

using kernels::Complex;
using kernels::cpu::Buffer;
using kernels::cpu::Fft;

constexpr int frame_samples = 256;
constexpr std::size_t most_frames = 63;
constexpr int line_guard_bins = 8;  // a median over twice this many bins passes over a line

struct Part {
  std::int64_t begin, size;
};

std::vector<Part> parts_between(std::span<const Hole> holes, std::int64_t samples) {
  std::vector<Part> parts;
  std::int64_t begin = 0;
  for (const Hole& hole : holes) {
    if (hole.begin > begin) parts.push_back({begin, hole.begin - begin});
    begin = hole.end;
  }
  if (begin < samples) parts.push_back({begin, samples - begin});
  return parts;
}

std::array<float, frame_samples> make_sine_window() {
  std::array<float, frame_samples> window{};
  for (int at = 0; at < frame_samples; ++at) {
    window[at] =
        std::sin(std::numbers::pi_v<float> * (static_cast<float>(at) + 0.5F) / frame_samples);
  }
  return window;
}

const std::array<float, frame_samples>& sine_window() {
  static const std::array window = make_sine_window();
  return window;
}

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

// The noise's rms amplitude as each frequency has it; empty if no part holds a whole frame.
std::vector<float> noise_shape(std::span<const Complex> samples, const std::vector<Part>& parts) {
  std::vector<std::int64_t> starts;
  for (const Part& part : parts) {
    for (std::int64_t at = 0; at + frame_samples <= part.size; at += frame_samples) {
      starts.push_back(part.begin + at);
    }
  }
  if (starts.empty()) return {};
  static const Fft fft{{.length = frame_samples, .in_place = true}};
  const std::size_t frames = std::min(starts.size(), most_frames);
  const auto& window = sine_window();
  Buffer<Complex> spectra{frames * frame_samples};
  for (std::size_t frame = 0; frame < frames; ++frame) {
    Complex* spectrum = &spectra[frame * frame_samples];
    const Complex* from = &samples[starts[frame * starts.size() / frames]];
    for (int at = 0; at < frame_samples; ++at) {
      spectrum[at] = from[at] * (window[at] * window[at]);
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

// Half-overlapping frames under a sine window add up to steady noise.
void add_shaped_noise(const std::vector<float>& shape, std::span<const Hole> holes,
                      std::uint64_t seed, std::span<Complex> out) {
  static const Fft inverse{{.length = frame_samples,
                            .direction = kernels::cpu::FftDirection::inverse,
                            .in_place = true}};
  const auto& window = sine_window();
  Buffer<Complex> frame{frame_samples};
  std::int64_t drawn = 0;
  for (const Hole& hole : holes) {
    for (auto start = hole.begin - frame_samples / 2; start < hole.end;
         start += frame_samples / 2) {
      kernels::fill_noise(seed, drawn++ * frame_samples, 1 / std::sqrt(float{frame_samples}),
                          frame);
      for (int bin = 0; bin < frame_samples; ++bin) frame[bin] *= shape[bin];
      inverse.run(frame.data(), frame.data());
      const std::int64_t end = std::min(start + frame_samples, hole.end);
      for (std::int64_t at = std::max(start, hole.begin); at < end; ++at) {
        out[at] += frame[at - start] * window[at - start];
      }
    }
  }
}

void fill_holes(std::span<const Hole> holes, const std::vector<Part>& parts, std::int64_t good,
                std::uint64_t seed, std::span<Complex> out) {
  // A receiver's constant offset goes on through the holes, or their edges would be steps.
  std::complex<double> sum;
  for (const Part& part : parts) sum += kernels::cpu::total_of(out.subspan(part.begin, part.size));
  // An offset that chance could give is left out, or it would be a line in a long hole.
  constexpr double least_offset_power = 25;
  const bool has_offset = std::norm(sum) > least_offset_power * static_cast<double>(good);
  const Complex mean{has_offset ? sum / static_cast<double>(good) : 0};
  for (const Hole& hole : holes) std::fill(out.begin() + hole.begin, out.begin() + hole.end, mean);
  std::vector<float> shape = noise_shape(out, parts);
  if (shape.empty()) shape.assign(frame_samples, std::sqrt(std::max(1 - std::norm(mean), 1e-6F)));
  add_shaped_noise(shape, holes, seed, out);
}

}  // namespace

bool condition(std::span<const Complex> raw, std::span<const Hole> holes, std::uint64_t seed,
               std::span<Complex> out) {
  const std::vector<Part> parts = parts_between(holes, std::ssize(raw));
  double energy = 0;
  std::int64_t good = 0;
  for (const Part& part : parts) {
    energy += kernels::cpu::energy_of(raw.subspan(part.begin, part.size));
    good += part.size;
  }
  if (!std::isfinite(energy)) return false;
  if (energy == 0) {
    kernels::fill_noise(seed, 0, 1, out);
    return true;
  }
  const double scale = std::sqrt(static_cast<double>(good) / energy);
  for (const Part& part : parts) {
    kernels::cpu::copy_scaled(raw.subspan(part.begin, part.size), scale, &out[part.begin]);
  }
  if (!holes.empty()) fill_holes(holes, parts, good, seed, out);
  return true;
}

}  // namespace multibeam::search
