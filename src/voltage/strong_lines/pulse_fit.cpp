#include "src/voltage/strong_lines/pulse_fit.h"

#include <algorithm>
#include <cmath>
#include <complex>
#include <numbers>
#include <numeric>
#include <utility>
#include <vector>

namespace multibeam::voltage::strong_lines {
namespace {

using kernels::Interval;
using Wide = std::complex<double>;

constexpr std::int64_t cell_samples = 64;
constexpr std::int64_t longest_cells = 128;  // a longer pulse is fitted in pieces
constexpr double least_piece_energy = 16;    // noise offers a block about one such piece

// Multiplies values, which begin at sample `first`, by the track's tone to the power `sign`.
void mix(std::span<kernels::Complex> values, std::int64_t first, const kernels::Track& track,
         int sign) {
  const auto turn = [&](double turns) {
    return std::polar(1.0, 2 * std::numbers::pi * sign * turns);
  };
  const double swept = track.turns_per_sample_squared * static_cast<double>(first);
  Wide phase = turn((track.turns_per_sample + swept / 2) * static_cast<double>(first));
  Wide step = turn(track.turns_per_sample + swept + track.turns_per_sample_squared / 2);
  const Wide bend = turn(track.turns_per_sample_squared);
  for (kernels::Complex& value : values) {
    value *= kernels::Complex{phase};
    phase *= step;
    step *= bend;
  }
}

struct Piece {
  Interval samples;
  double energy = 0;
};

// The runs of cells, each of one amplitude, that hold most energy for the fewest runs.
std::vector<Piece> pieces_of(std::span<const kernels::Complex> envelope, double least_energy) {
  const std::int64_t cells = std::ssize(envelope) / cell_samples;
  std::vector<Wide> sums(cells + 1);
  std::vector<double> gains(cells + 1);
  std::vector<Piece> last(cells + 1);  // the piece that ends at each cell, if one does
  for (std::int64_t end = 1; end <= cells; ++end) {
    const auto cell = envelope.subspan((end - 1) * cell_samples, cell_samples);
    sums[end] = sums[end - 1] + Wide{std::reduce(cell.begin(), cell.end())};
    gains[end] = gains[end - 1];
    for (std::int64_t begin = std::max<std::int64_t>(end - longest_cells, 0); begin < end;
         ++begin) {
      const Interval run{begin * cell_samples, end * cell_samples};
      const double energy = std::norm(sums[end] - sums[begin]) / static_cast<double>(run.size());
      if (gains[begin] + energy - least_energy <= gains[end]) continue;
      gains[end] = gains[begin] + energy - least_energy;
      last[end] = {run, energy};
    }
  }
  std::vector<Piece> pieces;
  for (std::int64_t end = cells; end > 0;) {
    if (last[end].energy > 0) pieces.push_back(last[end]);
    end = last[end].energy > 0 ? last[end].samples.begin / cell_samples : end - 1;
  }
  return pieces;
}

// Moves each edge by up to a cell, to the sample where the piece holds most energy.
Piece sharpened(std::span<const kernels::Complex> envelope, Interval run) {
  std::vector<Wide> sums(envelope.size() + 1);
  std::inclusive_scan(
      envelope.begin(), envelope.end(), sums.begin() + 1,
      [](Wide sum, Wide value) { return sum + value; }, Wide{});
  Piece best{run};
  for (const auto edge : {&Interval::begin, &Interval::end, &Interval::begin}) {
    Interval trial = best.samples;
    for (std::int64_t shift = -cell_samples; shift <= cell_samples; ++shift) {
      trial.*edge = std::clamp<std::int64_t>(run.*edge + shift, 0, std::ssize(envelope));
      if (trial.size() <= 0) continue;
      const double energy =
          std::norm(sums[trial.end] - sums[trial.begin]) / static_cast<double>(trial.size());
      if (energy > best.energy) best = {trial, energy};
    }
  }
  return best;
}

// The slope takes up what the track's frequency is off by.
void fit_straight_line(std::span<kernels::Complex> values) {
  const auto count = static_cast<double>(values.size());
  Wide mean, slope;
  for (double place = (1 - count) / 2; const kernels::Complex value : values) {
    mean += Wide{value} / count;
    slope += Wide{value} * place++;
  }
  slope *= 12 / (count * count * count);
  for (double place = (1 - count) / 2; kernels::Complex & value : values) {
    value = kernels::Complex{mean + slope * place++};
  }
}

}  // namespace

void subtract_pulses(std::span<kernels::Complex> samples, std::span<const PulseTrain> trains) {
  std::vector<std::pair<Piece, const PulseTrain*>> pieces;
  std::vector<kernels::Complex> envelope;
  for (const PulseTrain& train : trains) {
    envelope.assign(samples.begin(), samples.end());
    mix(envelope, 0, train.track, -1);
    for (const Piece& piece : pieces_of(envelope, least_piece_energy * train.noise_power)) {
      pieces.emplace_back(piece, &train);
    }
  }
  // A pulse also makes weaker pieces, at its edges and in other trains. They are empty once it is
  // gone, so the strongest go first.
  std::ranges::stable_sort(pieces, std::greater{},
                           [](const auto& each) { return each.first.energy; });
  std::vector<kernels::Complex> left(samples.begin(), samples.end());
  for (const auto& [rough, train] : pieces) {
    const std::int64_t first = std::max<std::int64_t>(rough.samples.begin - cell_samples, 0);
    envelope.assign(left.begin() + first,
                    left.begin() + std::min(rough.samples.end + cell_samples, std::ssize(left)));
    mix(envelope, first, train->track, -1);
    const auto [run, energy] =
        sharpened(envelope, {rough.samples.begin - first, rough.samples.end - first});
    if (energy <= least_piece_energy * train->noise_power) continue;
    const std::span pulse = std::span{envelope}.subspan(run.begin, run.size());
    fit_straight_line(pulse);
    mix(pulse, first + run.begin, train->track, 1);
    for (std::int64_t at = first + run.begin; const kernels::Complex value : pulse) {
      left[at] -= value;
      samples[at++] -= static_cast<float>(train->share) * value;
    }
  }
}

}  // namespace multibeam::voltage::strong_lines
