#include "src/voltage/strong_lines/redraw.h"

#include <algorithm>
#include <array>
#include <cmath>

#include "kernels/noise.h"

namespace multibeam::voltage::strong_lines {
namespace {

using kernels::Complex;
using kernels::Interval;
using Precise = std::complex<double>;

constexpr int order = 64;
using Taps = std::array<Precise, order + 1>;

// An autoregressive model: the taps turn the samples into white noise of this power.
struct Predictor {
  Taps taps{1};
  double error_power = 0;
};

// Burg's method, which needs no window and so follows a steep edge of the band.
Predictor fit_predictor(std::span<const Complex> samples, std::span<const Interval> parts) {
  std::vector<std::vector<Precise>> forward;
  for (const Interval& part : parts) {
    forward.emplace_back(samples.begin() + part.begin, samples.begin() + part.end);
  }
  std::vector<std::vector<Precise>> backward = forward;
  Predictor predictor;
  for (std::size_t step = 1; step <= order; ++step) {
    const auto for_pairs = [&](const auto& visit) {
      for (std::size_t part = 0; part < parts.size(); ++part) {
        for (std::size_t at = step; at < forward[part].size(); ++at) {
          visit(forward[part][at], backward[part][at - step]);
        }
      }
    };
    Precise product;
    double energy = 0;
    double terms = 0;
    for_pairs([&](Precise ahead, Precise behind) {
      product += ahead * std::conj(behind);
      energy += std::norm(ahead) + std::norm(behind);
      terms += 2;
    });
    if (!(energy > 0)) break;
    const Precise reflection = -2.0 * product / energy;
    for_pairs([&](Precise& ahead, Precise& behind) {
      ahead += reflection * std::exchange(behind, behind + std::conj(reflection) * ahead);
    });
    const Taps before = predictor.taps;
    for (std::size_t tap = 1; tap <= step; ++tap) {
      predictor.taps[tap] += reflection * std::conj(before[step - tap]);
    }
    predictor.error_power = energy / terms * std::max(1 - std::norm(reflection), 0.0);
  }
  return predictor;
}

// Solves Mx = values in place, where M[i][i - lag] = lags[lag], by Cholesky's method for a band.
void solve_banded(const Taps& lags, std::vector<Precise>& values) {
  const auto count = static_cast<int>(values.size());
  std::vector<Taps> lower(count);  // [i][lag]
  for (int row = 0; row < count; ++row) {
    const int reach = std::min(row, order);
    for (int lag = reach; lag >= 0; --lag) {
      Precise rest = lags[lag];
      for (int far = lag + 1; far <= reach; ++far) {
        rest -= lower[row][far] * std::conj(lower[row - lag][far - lag]);
      }
      // No pivot is under the first tap's square, but for rounding.
      lower[row][lag] =
          lag > 0 ? rest / lower[row - lag][0].real() : std::sqrt(std::max(rest.real(), 1.0));
      if (lag > 0) values[row] -= lower[row][lag] * values[row - lag];
    }
    values[row] /= lower[row][0].real();
  }
  for (int row = count - 1; row >= 0; --row) {
    values[row] /= lower[row][0].real();
    for (int lag = 1; lag <= std::min(row, order); ++lag) {
      values[row - lag] -= std::conj(lower[row][lag]) * values[row];
    }
  }
}

// From the first sample that its past does not explain to the last that its future does not.
Interval narrowed(std::span<const Complex> samples, Interval gap, const Predictor& predictor) {
  constexpr double loudest_noise = 10;
  const auto is_explained = [&](std::int64_t at, int direction) {
    Precise error;
    for (const Precise tap : predictor.taps) {
      if (at < 0 || at >= std::ssize(samples)) return false;
      error += (direction > 0 ? std::conj(tap) : tap) * Precise{samples[at]};
      at += direction;
    }
    return std::norm(error) < loudest_noise * predictor.error_power;
  };
  Interval loud = gap;
  while (loud.size() > 0 && is_explained(loud.begin, -1)) ++loud.begin;
  while (loud.size() > 0 && is_explained(loud.end - 1, 1)) --loud.end;
  return loud.size() > 0 ? loud : gap;
}

// With what the samples before lead to, whatever comes after.
void continue_into(std::span<Complex> samples, Interval gap, const Predictor& predictor,
                   std::uint64_t seed) {
  kernels::fill_noise(seed, gap.begin, static_cast<float>(std::sqrt(predictor.error_power)),
                      samples.subspan(gap.begin, gap.size()));
  for (std::int64_t at = gap.begin; at < gap.end; ++at) {
    Precise value = samples[at];
    for (int tap = 1; tap <= std::min<std::int64_t>(at, order); ++tap) {
      value -= predictor.taps[tap] * Precise{samples[at - tap]};
    }
    samples[at] = Complex{value};
  }
}

// With the samples that bring the predictor's errors closest to fresh noise.
void fill_gap(std::span<Complex> samples, Interval gap, const Predictor& predictor,
              std::uint64_t seed) {
  // Solving takes a kilobyte a sample, and rapid impulses join into one gap of any length.
  constexpr std::int64_t longest_solved = 4096;
  if (gap.size() > longest_solved) {
    continue_into(samples, {gap.begin, gap.end - longest_solved}, predictor, seed);
    gap.begin = gap.end - longest_solved;
  }
  const Taps& taps = predictor.taps;
  std::ranges::fill(samples.subspan(gap.begin, gap.size()), Complex{});
  std::vector<Complex> noise(gap.size() + order);
  kernels::fill_noise(seed, gap.begin, static_cast<float>(std::sqrt(predictor.error_power)), noise);
  std::vector<Precise> values(gap.size());
  for (std::int64_t at = gap.begin; at < gap.end + order; ++at) {
    Precise wanted = noise[at - gap.begin];
    for (int tap = 0; tap <= std::min<std::int64_t>(at, order); ++tap) {
      if (at - tap < std::ssize(samples)) wanted -= taps[tap] * Precise{samples[at - tap]};
    }
    for (std::int64_t from = std::max(at - order, gap.begin); from <= at && from < gap.end;
         ++from) {
      values[from - gap.begin] += std::conj(taps[at - from]) * wanted;
    }
  }
  Taps lags{};
  for (int lag = 0; lag <= order; ++lag) {
    for (int tap = lag; tap <= order; ++tap) lags[lag] += taps[tap] * std::conj(taps[tap - lag]);
  }
  solve_banded(lags, values);
  std::ranges::transform(values, samples.begin() + gap.begin,
                         [](Precise value) { return Complex{value}; });
}

// What lies between the gaps, on both sides of one of them.
std::vector<Interval> parts_around(std::span<const Interval> gaps, int index,
                                   std::int64_t samples) {
  constexpr std::int64_t on_each_side = 32 * order;
  std::vector<Interval> parts;
  std::int64_t wanted = on_each_side;
  for (int gap = index; gap >= 0 && wanted > 0; wanted -= parts.back().size(), --gap) {
    const std::int64_t end = gaps[gap].begin;
    parts.push_back({std::max(end - wanted, gap > 0 ? gaps[gap - 1].end : 0), end});
  }
  wanted = on_each_side;
  for (int gap = index; gap < std::ssize(gaps) && wanted > 0;
       wanted -= parts.back().size(), ++gap) {
    const std::int64_t limit = gap + 1 < std::ssize(gaps) ? gaps[gap + 1].begin : samples;
    parts.push_back({gaps[gap].end, std::min(gaps[gap].end + wanted, limit)});
  }
  return parts;
}

}  // namespace

void redraw(std::span<Complex> samples, const std::vector<Interval>& gaps, std::uint64_t seed) {
  constexpr std::int64_t samples_between_fits = 1 << 14;  // lines drift
  std::vector<Interval> apart;  // by the predictor's reach, so that each is filled on its own
  for (const Interval& gap : gaps) {
    if (apart.empty() || gap.begin > apart.back().end + order) apart.push_back(gap);
    apart.back().end = gap.end;
  }
  Predictor predictor;
  std::int64_t next_fit = 0;
  for (int gap = 0; gap < std::ssize(apart); ++gap) {
    if (apart[gap].begin >= next_fit) {
      predictor = fit_predictor(samples, parts_around(apart, gap, std::ssize(samples)));
      next_fit = apart[gap].begin + samples_between_fits;
    }
    fill_gap(samples, narrowed(samples, apart[gap], predictor), predictor, seed);
  }
}

}  // namespace multibeam::voltage::strong_lines
