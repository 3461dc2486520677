#include "src/voltage/strong_lines/pulse_fit.h"

#include <algorithm>
#include <cmath>
#include <complex>
#include <numbers>
#include <numeric>
#include <vector>

namespace multibeam::voltage::strong_lines {
namespace {

using kernels::Interval;
using Wide = std::complex<double>;

constexpr std::int64_t cell_samples = 64;
constexpr std::int64_t longest_cells = 128;  // a longer pulse is fitted in pieces
constexpr double least_piece_energy = 16;    // noise offers a block about one such piece

// The track's own tone at each sample.
std::vector<kernels::Complex> tone_of(const kernels::Track& track, std::int64_t samples) {
  const auto turn = [](double turns) { return std::polar(1.0, 2 * std::numbers::pi * turns); };
  Wide phase = 1, step = turn(track.turns_per_sample + track.turns_per_sample_squared / 2);
  const Wide bend = turn(track.turns_per_sample_squared);
  std::vector<kernels::Complex> tone(samples);
  for (kernels::Complex& value : tone) {
    value = kernels::Complex{phase};
    phase *= step;
    step *= bend;
  }
  return tone;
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
  std::ranges::stable_sort(pieces, std::greater{}, &Piece::energy);
  return pieces;
}

// Moves each edge by up to a cell, to the sample where the piece holds most energy.
Piece sharpened(std::span<const kernels::Complex> envelope, Interval run) {
  const Interval around{std::max<std::int64_t>(run.begin - cell_samples, 0),
                        std::min(run.end + cell_samples, std::ssize(envelope))};
  std::vector<Wide> sums(around.size() + 1);
  std::inclusive_scan(
      envelope.begin() + around.begin, envelope.begin() + around.end, sums.begin() + 1,
      [](Wide sum, Wide value) { return sum + value; }, Wide{});
  Piece best{run};
  for (const auto edge : {&Interval::begin, &Interval::end, &Interval::begin}) {
    Interval trial = best.samples;
    for (std::int64_t shift = -cell_samples; shift <= cell_samples; ++shift) {
      trial.*edge = std::clamp(run.*edge + shift, around.begin, around.end);
      if (trial.size() <= 0) continue;
      const double energy =
          std::norm(sums[trial.end - around.begin] - sums[trial.begin - around.begin]) /
          static_cast<double>(trial.size());
      if (energy > best.energy) best = {trial, energy};
    }
  }
  return best;
}

// The slope takes up what the track's frequency is off by.
void subtract_straight_line(std::span<kernels::Complex> values) {
  const auto count = static_cast<double>(values.size());
  Wide mean, slope;
  for (double place = (1 - count) / 2; const kernels::Complex value : values) {
    mean += Wide{value} / count;
    slope += Wide{value} * place++;
  }
  slope *= 12 / (count * count * count);
  for (double place = (1 - count) / 2; kernels::Complex & value : values) {
    value -= kernels::Complex{mean + slope * place++};
  }
}

}  // namespace

void subtract_pulses(std::span<kernels::Complex> samples, const kernels::Track& track,
                     double noise_power, double share) {
  const std::vector<kernels::Complex> tone = tone_of(track, std::ssize(samples));
  std::vector<kernels::Complex> envelope(samples.size());
  for (std::size_t i = 0; i < samples.size(); ++i) envelope[i] = samples[i] * std::conj(tone[i]);
  const double least_energy = least_piece_energy * noise_power;
  for (const Piece& rough : pieces_of(envelope, least_energy)) {
    // A cell on a pulse's edge is a piece of its own, until the pulse has taken it.
    const auto [run, energy] = sharpened(envelope, rough.samples);
    if (energy > least_energy)
      subtract_straight_line(std::span{envelope}.subspan(run.begin, run.size()));
  }
  for (std::size_t i = 0; i < samples.size(); ++i) {
    samples[i] += static_cast<float>(share) * (envelope[i] * tone[i] - samples[i]);
  }
}

}  // namespace multibeam::voltage::strong_lines
