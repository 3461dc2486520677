#include "src/voltage/strong_lines/pulse_fit.h"

#include <tbb/task_arena.h>

#include <algorithm>
#include <cmath>
#include <complex>
#include <numeric>
#include <utility>
#include <vector>

#include "kernels/chirp_mixer.h"
#include "src/tracks/parallel.h"

namespace multibeam::voltage::strong_lines {
namespace {

using kernels::Interval;
using Wide = std::complex<double>;

constexpr std::int64_t cell_samples = 64;
constexpr std::int64_t longest_cells = 128;  // a longer pulse is fitted in pieces
constexpr double least_piece_energy = 16;    // noise offers a block about one such piece

// A train's tone to the power `sign`, from sample `first` on.
kernels::ChirpMixer mixer_of(const kernels::Chirp& track, std::int64_t first, int sign) {
  return {sign * track.turns_per_sample, sign * track.turns_per_sample_squared,
          static_cast<double>(first)};
}

struct Piece {
  Interval samples;
  double energy = 0;
  const PulseTrain* train = nullptr;
};

// The runs of cells, each of one amplitude, that hold most energy for the fewest runs.
std::vector<Piece> pieces_of(std::span<const kernels::Complex> samples, Interval part,
                             const PulseTrain& train) {
  const double least_energy = least_piece_energy * train.noise_power;
  const std::int64_t cells = part.size() / cell_samples;
  const auto start_of = [&](std::int64_t cell) { return part.begin + cell * cell_samples; };
  std::vector<Wide> sums(cells + 1);
  std::vector<double> gains(cells + 1);
  std::vector<Piece> last(cells + 1);  // the piece that ends at each cell, if one does
  auto unmix = mixer_of(train.track, part.begin, -1);
  for (std::int64_t end = 1; end <= cells; ++end) {
    kernels::Complex sum;
    for (const auto value : samples.subspan(start_of(end - 1), cell_samples)) sum += unmix(value);
    sums[end] = sums[end - 1] + Wide{sum};
    gains[end] = gains[end - 1];
    for (std::int64_t begin = std::max<std::int64_t>(end - longest_cells, 0); begin < end;
         ++begin) {
      const Interval run{start_of(begin), start_of(end)};
      const double energy = std::norm(sums[end] - sums[begin]) / static_cast<double>(run.size());
      if (gains[begin] + energy - least_energy <= gains[end]) continue;
      gains[end] = gains[begin] + energy - least_energy;
      last[end] = {run, energy, &train};
    }
  }
  std::vector<Piece> pieces;
  for (std::int64_t end = cells; end > 0;) {
    if (last[end].energy > 0) pieces.push_back(last[end]);
    end -= std::max<std::int64_t>(last[end].samples.size() / cell_samples, 1);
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

// Its envelope is a straight line, whose slope takes up what the track's frequency is off by.
struct Pulse {
  Interval samples;
  const PulseTrain* train = nullptr;
  Wide mean, slope;

  void fit(std::span<const kernels::Complex> envelope) {
    const auto count = static_cast<double>(envelope.size());
    for (double place = (1 - count) / 2; const kernels::Complex value : envelope) {
      mean += Wide{value} / count;
      slope += Wide{value} * place++;
    }
    slope *= 12 / (count * count * count);
  }

  void add_to(std::span<kernels::Complex> block, double share) const {
    auto mix = mixer_of(train->track, samples.begin, 1);
    double place = static_cast<double>(1 - samples.size()) / 2;
    for (kernels::Complex& value : block.subspan(samples.begin, samples.size())) {
      value += static_cast<float>(share) * mix(kernels::Complex{mean + slope * place++});
    }
  }
};

// A pulse also makes weaker pieces, at its edges and in other trains. They are empty once all of it
// is gone, so the strongest go first, and the share that stays is put back at the end.
bool subtract_pieces(std::span<kernels::Complex> samples, std::vector<Piece> pieces) {
  std::ranges::stable_sort(pieces, std::greater{}, &Piece::energy);
  std::vector<Pulse> pulses;
  std::vector<kernels::Complex> envelope;
  for (const auto& [rough, rough_energy, train] : pieces) {
    const std::int64_t first = std::max<std::int64_t>(rough.begin - cell_samples, 0);
    envelope.assign(samples.begin() + first,
                    samples.begin() + std::min(rough.end + cell_samples, std::ssize(samples)));
    auto unmix = mixer_of(train->track, first, -1);
    for (kernels::Complex& value : envelope) value = unmix(value);
    const Piece best = sharpened(envelope, {rough.begin - first, rough.end - first});
    if (best.energy <= least_piece_energy * train->noise_power) continue;
    const Interval run = best.samples;
    Pulse& pulse = pulses.emplace_back(Pulse{{first + run.begin, first + run.end}, train});
    pulse.fit(std::span{envelope}.subspan(run.begin, run.size()));
    pulse.add_to(samples, -1);
  }
  for (const Pulse& pulse : pulses) {
    if (pulse.train->share < 1) pulse.add_to(samples, 1 - pulse.train->share);
  }
  return !pulses.empty();
}

}  // namespace

// Each train may have a piece in every cell. So that they take under half of the block's room,
// many are fitted in a part of its time after another.
bool subtract_pulses(std::span<kernels::Complex> samples, std::span<const PulseTrain> trains) {
  const std::size_t most_pieces = std::max<std::size_t>(3 * samples.size() / cell_samples, 1 << 15);
  std::int64_t part_cells = std::ssize(samples) / cell_samples;
  bool changed = false;
  for (std::int64_t begin = 0; begin + cell_samples <= std::ssize(samples);) {
    const Interval part{begin, std::min(begin + part_cells * cell_samples, std::ssize(samples))};
    std::vector<Piece> pieces;
    std::size_t done = 0;
    while (done < trains.size() && pieces.size() <= most_pieces) {
      std::vector<std::vector<Piece>> found(
          std::min<std::size_t>(tbb::this_task_arena::max_concurrency(), trains.size() - done));
      tracks::for_each(found.size(), 1, {}, [&](std::size_t index) {
        found[index] = pieces_of(samples, part, trains[done + index]);
      });
      for (auto own = found.begin(); own != found.end() && pieces.size() <= most_pieces;
           ++own, ++done) {
        pieces.insert(pieces.end(), own->begin(), own->end());
      }
    }
    if (done < trains.size()) {
      part_cells = part_cells * static_cast<std::int64_t>(done) / (2 * std::ssize(trains)) + 1;
      continue;
    }
    changed |= subtract_pieces(samples, std::move(pieces));
    begin = part.end;
  }
  return changed;
}

}  // namespace multibeam::voltage::strong_lines
