#include "src/voltage/strong_lines/broadband.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <numbers>
#include <numeric>

#include "kernels/cpu/fft.h"
#include "kernels/median.h"
#include "src/voltage/strong_lines/redraw.h"

namespace multibeam::voltage::strong_lines {
namespace {

using kernels::Complex;
using kernels::Interval;

constexpr int frame_bins = 128;
constexpr int frame_hop = frame_bins / 4;
constexpr int lasting_frames = 256;    // what is loud for half as long is a step, and no impulse
constexpr float impulse_ratio = 2.5F;  // 10 deviations of a frame's upper quartile
constexpr float step_ratio = 1.5F;     // 15 deviations of the means on either side
constexpr float narrow_share = 0.8F;   // of a narrow pulse's power, in an eighth of the band

using Powers = std::array<float, frame_bins>;

// Hann-windowed spectra. Frame f is centred on sample (f - 1) * frame_hop, so four cover every
// sample.
class Frames {
 public:
  explicit Frames(std::span<const Complex> samples) : samples_{samples} {
    for (int at = 0; at < frame_bins; ++at) {
      window_[at] = static_cast<float>(std::pow(std::sin(std::numbers::pi * at / frame_bins), 2));
    }
    noise_.fill(1);
    constexpr int probes = 511;
    std::vector<Powers> some(probes);
    for (int probe = 0; probe < probes; ++probe) {
      some[probe] = levels(static_cast<int>(std::int64_t{count()} * probe / probes));
    }
    std::vector<float> powers(probes);
    for (int bin = 0; bin < frame_bins; ++bin) {
      std::ranges::transform(some, powers.begin(), [&](const Powers& each) { return each[bin]; });
      noise_[bin] = std::max(kernels::median_of(powers) / std::numbers::ln2_v<float>, 1e-12F);
    }
  }

  [[nodiscard]] int count() const { return static_cast<int>(samples_.size() / frame_hop) + 3; }
  // The block's ends cut the others off, which splashes every line across the band.
  [[nodiscard]] bool is_whole(int frame) const { return frame >= 3 && frame < count() - 3; }

  // Power over that bin's usual power, be it of noise or of a steady line.
  Powers levels(int frame) {
    for (int at = 0; at < frame_bins; ++at) {
      const std::int64_t sample = start_of(frame) + at;
      const bool inside = sample >= 0 && sample < std::ssize(samples_);
      spectrum_[at] = inside ? samples_[sample] * window_[at] : 0;
    }
    forward_.run(spectrum_.data(), spectrum_.data());
    Powers levels;
    for (int bin = 0; bin < frame_bins; ++bin)
      levels[bin] = std::norm(spectrum_[bin]) / noise_[bin];
    return levels;
  }

 private:
  static std::int64_t start_of(int frame) { return std::int64_t{frame - 3} * frame_hop; }

  std::span<const Complex> samples_;
  Powers window_{}, noise_{};
  kernels::cpu::Fft forward_{{.length = frame_bins, .in_place = true}};
  kernels::cpu::Buffer<Complex> spectrum_{frame_bins};
};

// Both are quantiles of a frame's levels, which no line raises, and are 1 in noise.
struct Loudness {
  std::vector<float> spread;  // the upper quartile, or 0 if it is only a narrow pulse's skirt
  std::vector<float> floor;   // the median
};

Loudness measure(Frames& frames) {
  constexpr float median_level = std::numbers::ln2_v<float>;
  Loudness loudness;
  for (int frame = 0; frame < frames.count(); ++frame) {
    Powers levels = frames.levels(frame);
    const auto eighth = [&](int index) { return levels.begin() + index * frame_bins / 8; };
    std::nth_element(eighth(0), eighth(4), eighth(8));
    loudness.floor.push_back(std::max(*eighth(4) / median_level, 1e-12F));
    std::nth_element(eighth(4), eighth(6), eighth(8));
    const float quartile = *eighth(6);
    std::nth_element(eighth(6), eighth(7), eighth(8));
    const bool narrow =
        std::reduce(eighth(7), eighth(8)) > narrow_share * std::reduce(eighth(0), eighth(8));
    loudness.spread.push_back(narrow ? 0 : quartile / (2 * median_level));
  }
  return loudness;
}

float median_from(const std::vector<float>& values, int first, int count) {
  const auto size = static_cast<int>(values.size());
  first = std::clamp(first, 0, size - count);
  return kernels::median_of(std::vector(values.begin() + first, values.begin() + first + count));
}

// Their frames are given the floor around them.
std::vector<Interval> find_impulses(const Frames& frames, Loudness& loudness) {
  constexpr int at_a_time = lasting_frames / 8;
  const std::vector<float> floor = loudness.floor;
  std::vector<Interval> impulses;
  for (int first = 0; first < frames.count(); first += at_a_time) {
    // Of the louder side, so that the top of a step is not taken for an impulse.
    const float usual = std::max(median_from(floor, first - lasting_frames, lasting_frames),
                                 median_from(floor, first + at_a_time, lasting_frames));
    for (int frame = first; frame < std::min(first + at_a_time, frames.count()); ++frame) {
      if (!frames.is_whole(frame)) loudness.floor[frame] = usual;
      if (!frames.is_whole(frame) || loudness.spread[frame] < impulse_ratio * usual) continue;
      impulses.push_back({std::int64_t{frame - 2} * frame_hop, std::int64_t{frame} * frame_hop});
      loudness.floor[frame] = usual;
    }
  }
  return impulses;
}

// The frames at which the mean logarithm of the floor jumps.
std::vector<int> find_steps(const std::vector<float>& floor) {
  constexpr int side = lasting_frames / 2;
  std::vector<double> sums{0};
  for (const float level : floor) sums.push_back(sums.back() + std::log(level));
  std::vector<double> jumps(floor.size());
  for (int frame = side; frame + side < std::ssize(floor); ++frame) {
    jumps[frame] = std::abs(sums[frame + side] - 2 * sums[frame] + sums[frame - side]) / side;
  }
  std::vector<int> steps;
  for (int frame = side; frame + side < std::ssize(floor); ++frame) {
    const auto here = jumps.begin() + frame;
    if (*here > std::log(step_ratio) &&
        std::max_element(here - side / 2, here + side / 2) == here) {
      steps.push_back(frame);
    }
  }
  return steps;
}

// Where the power most likely changes from one level to the other, within a frame of `near`.
std::int64_t edge_near(std::span<const Complex> samples, std::int64_t near, double ratio) {
  constexpr int reach = 4 * frame_bins;
  const std::span around = samples.subspan(near - reach, 2 * reach);
  const auto power_of = [](std::span<const Complex> part) {
    return std::transform_reduce(part.begin(), part.end(), 0.0, std::plus{},
                                 [](Complex sample) { return std::norm(sample); });
  };
  const double before = power_of(around.first(reach / 2)) / (reach / 2.0);
  double likelihood = 0, highest = 0;
  std::int64_t edge = near - reach;
  for (std::int64_t at = near - reach; const Complex sample : around) {
    likelihood += std::norm(sample) / before * (1 / ratio - 1) + std::log(ratio);
    ++at;
    if (likelihood <= highest) continue;
    highest = likelihood;
    edge = at;
  }
  return edge;
}

bool level_steps(const std::vector<float>& floor, std::span<Complex> samples) {
  std::vector<int> ends = find_steps(floor);
  if (ends.empty()) return false;
  ends.push_back(static_cast<int>(floor.size()));
  std::vector<float> levels;
  for (int first = 0; const int end : ends) {
    levels.push_back(median_from(floor, first, end - first));
    first = end;
  }
  std::vector<std::int64_t> edges{0};
  for (std::size_t step = 0; step + 1 < ends.size(); ++step) {
    edges.push_back(edge_near(samples, std::int64_t{ends[step] - 1} * frame_hop,
                              levels[step + 1] / levels[step]));
  }
  edges.push_back(std::ssize(samples));
  for (std::size_t part = 0; part < levels.size(); ++part) {
    const float factor = 1 / std::sqrt(levels[part]);
    for (std::int64_t at = edges[part]; at < edges[part + 1]; ++at) samples[at] *= factor;
  }
  return true;
}

}  // namespace

double burstiness(double mean_magnitude) {
  constexpr double most_bursty_share = 0.15;
  const double steady_share = 4 / std::numbers::pi * mean_magnitude * mean_magnitude;
  return (1 - steady_share) / most_bursty_share;
}

bool remove_broadband(std::span<Complex> samples, std::uint64_t seed) {
  if (std::ssize(samples) < std::int64_t{4} * lasting_frames * frame_hop) return false;
  Frames frames{samples};
  Loudness loudness = measure(frames);
  const std::vector<Interval> impulses = find_impulses(frames, loudness);
  redraw(samples, impulses, seed);
  return level_steps(loudness.floor, samples) || !impulses.empty();
}

}  // namespace multibeam::voltage::strong_lines
