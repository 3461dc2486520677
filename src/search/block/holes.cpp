#include "src/search/block/holes.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <tuple>

#include "kernels/cpu/levels.h"
#include "kernels/median.h"

namespace multibeam::search {
namespace {

using kernels::Complex;

// Holes this close are one, which bounds their number whatever the data.
constexpr std::int64_t nearest_holes = 16;

// No receiver spans 140 dB. Such a value is a corrupt float, and would drown all the others.
constexpr double wild_power_ratio = 1e14;

double power_of(Complex sample) { return std::norm(std::complex<double>{sample}); }

double wild_power(std::span<const Complex> samples) {
  constexpr std::size_t probes = 127;
  std::vector<double> powers;
  for (std::size_t at = 0; at < samples.size(); at += samples.size() / probes + 1) {
    const double power = power_of(samples[at]);
    if (power > 0 && std::isfinite(power)) powers.push_back(power);
  }
  if (powers.empty()) return std::numeric_limits<double>::max();
  return wild_power_ratio * kernels::median_of(powers);
}

}  // namespace

std::vector<Hole> find_holes(std::span<Complex> samples, std::int64_t first, int polarization,
                             std::int64_t shortest_run) {
  std::vector<Hole> holes;
  const std::int64_t size = std::ssize(samples);
  // A long enough run must hold one of these probes and the sample after it.
  const std::int64_t stride = std::max<std::int64_t>(shortest_run - 1, 1);
  for (std::int64_t probe = 0; probe + 1 < size; probe += stride) {
    if (samples[probe] != samples[probe + 1]) continue;
    std::int64_t begin = probe;
    std::int64_t end = probe + 1;
    while (begin > 0 && samples[begin - 1] == samples[probe]) --begin;
    while (end < size && samples[end] == samples[probe]) ++end;
    if (end - begin < shortest_run) continue;
    holes.push_back({first + begin, first + end, polarization, Hole::Cause::constant, end - begin});
    probe = end - stride;
  }
  const double most_power = wild_power(samples);
  if (kernels::cpu::energy_of(samples) <= most_power) return holes;
  const std::size_t constant_runs = holes.size();
  for (std::int64_t at = 0; at < size; ++at) {
    if (power_of(samples[at]) <= most_power) continue;
    samples[at] = 0;
    if (holes.size() == constant_runs || first + at - holes.back().end > nearest_holes) {
      holes.push_back({first + at, 0, polarization, Hole::Cause::missing});
    }
    holes.back().end = first + at + 1;
    ++holes.back().bad_samples;
  }
  return holes;
}

void join_holes(std::vector<Hole>& holes, std::int64_t distance) {
  std::ranges::sort(holes, {}, [](const Hole& hole) {
    return std::tuple{hole.polarization, hole.begin};
  });
  std::size_t kept = 0;
  for (const Hole& hole : holes) {
    Hole* last = kept > 0 ? &holes[kept - 1] : nullptr;
    if (last && last->polarization == hole.polarization && hole.begin - last->end <= distance) {
      last->end = std::max(last->end, hole.end);
      last->bad_samples += hole.bad_samples;
      last->cause = std::max(last->cause, hole.cause);
    } else {
      holes[kept++] = hole;
    }
  }
  holes.resize(kept);
}

std::int64_t samples_in_holes(std::span<const Hole> holes, int polarization, std::int64_t begin,
                              std::int64_t end) {
  auto hole = std::ranges::partition_point(holes, [&](const Hole& each) {
    return std::tuple{each.polarization, each.end} <= std::tuple{polarization, begin};
  });
  std::int64_t samples = 0;
  for (; hole != holes.end() && hole->polarization == polarization && hole->begin < end; ++hole) {
    samples += std::min(hole->end, end) - std::max(hole->begin, begin);
  }
  return samples;
}

}  // namespace multibeam::search
