#include "src/cutout/antennas.h"

#include <algorithm>
#include <cmath>
#include <numbers>
#include <numeric>

#include "io/kind_table.h"
#include "io/results/candidates.h"
#include "kernels/cpu/fft.h"
#include "kernels/median.h"

namespace multibeam::cutout {
namespace {

constexpr int side_bins = 16;  // on each side of a track, for its noise

SpectrogramRequest track_of(const io::Detection& row, const io::InputRecord& input) {
  constexpr double most_spectra = 1024;
  const double half_s =
      std::min(io::strongest_duration_s(row, input), most_spectra / row.bandwidth_hz) / 2;
  const double reach_s =
      io::traits_of(row.kind).extent == io::Extent::spectrum ? 0.5 / row.bandwidth_hz : half_s;
  return {.track = {row.time_s, row.frequency_hz, row.drift_hz_s},
          .time_s = {std::max(row.time_s - reach_s, 0.0),
                     std::min(row.time_s + reach_s, io::time_span_s(input.info))},
          .bin_hz = row.bandwidth_hz,
          .half_width_hz = side_bins * row.bandwidth_hz};
}

struct TrackPower {
  double excess = 0;
  double noise = 0;
  int spectra = 0;
};

// Only a few bins are wanted, so a long spectrum's samples are first added up in short runs.
void add_power(const Zoom& zoom, const SpectrogramRequest& request, TrackPower& power) {
  constexpr int runs = 256;
  static const kernels::cpu::Fft fft{{.length = runs, .in_place = true}};
  const auto length = std::max(std::lround(zoom.sample_rate_hz / request.bin_hz), 2L);
  const auto spectra = std::max(std::lround(request.time_s.width() * request.bin_hz), 1L);
  std::vector<io::Sample> samples(length);
  kernels::cpu::Buffer<io::Sample> sums(runs);
  std::vector<double> beside;
  double on_track = 0;
  for (int index = 0; index < spectra; ++index) {
    const double middle_s = request.time_s.low + (index + 0.5) / request.bin_hz;
    follow_track(zoom, request.track,
                 std::llround((middle_s - zoom.start_s) * zoom.sample_rate_hz - length / 2.0),
                 samples);
    for (int run = 0; run < runs; ++run) {
      sums[run] =
          std::reduce(&samples[0] + run * length / runs, &samples[0] + (run + 1) * length / runs) /
          static_cast<float>(length);
    }
    fft.run(sums.data(), sums.data());
    const auto power_in = [&](int bin) { return std::norm(std::complex<double>{sums[bin]}); };
    on_track += power_in(0);
    for (int bin = 1; bin <= side_bins; ++bin)
      beside.insert(beside.end(), {power_in(bin), power_in(runs - bin)});
  }
  const double noise = kernels::median_of(beside) / std::numbers::ln2;
  power.excess += on_track / static_cast<double>(spectra) - noise;
  power.noise += noise;
  power.spectra += static_cast<int>(spectra);
}

}  // namespace

int ArrayPower::working_antennas() const {
  return static_cast<int>(std::ssize(antenna_noises) - std::ranges::count(antenna_noises, 0.0));
}

double ArrayPower::incoherent() const { return std::reduce(antennas.begin(), antennas.end()); }

double ArrayPower::coherent_ratio() const {
  return own_beam > 0 ? own_beam / std::max(incoherent(), own_beam / working_antennas()) : 0;
}

std::vector<std::optional<ArrayPower>> measure_in_array(std::span<const io::Detection> rows,
                                                        Beams beams, InputFiles& files,
                                                        const std::function<void()>& poll) {
  std::vector<PatchRequest> of_beams, of_antennas;
  for (const io::Detection& row : rows) {
    const io::InputRecord& input = files.record().inputs[row.input];
    if (!input.overrides.beam_recipe) continue;
    const SpectrogramRequest track = track_of(row, input);
    of_beams.push_back({row.input, row.beam, track});
    for (int beam = 0; beams == Beams::all && beam < std::ssize(input.info.beams); ++beam) {
      of_beams.push_back({row.input, beam, track});
    }
    for (int antenna = 0; antenna < input.info.antennas; ++antenna) {
      of_antennas.push_back(
          {.input = row.input, .beam = row.beam, .sky = track, .antenna = antenna});
    }
  }
  // Beams take all the antennas at once, and the antennas are read one after another.
  const auto measure = [&](std::span<const PatchRequest> requests) {
    std::vector<TrackPower> powers(requests.size());
    cut_patches(requests, files, poll, [&](std::size_t index, const Patch& patch) {
      for (const Zoom& zoom : patch.zooms) add_power(zoom, requests[index].sky, powers[index]);
    });
    return powers;
  };
  const std::vector<TrackPower> in_beams = measure(of_beams), in_antennas = measure(of_antennas);

  std::vector<std::optional<ArrayPower>> powers(rows.size());
  auto in_beam = in_beams.begin(), in_antenna = in_antennas.begin();
  for (std::size_t index = 0; index < rows.size(); ++index) {
    const io::InputRecord& input = files.record().inputs[rows[index].input];
    if (!input.overrides.beam_recipe) continue;
    const TrackPower& own = *in_beam++;
    ArrayPower power{.own_beam = own.excess, .spectra = static_cast<double>(own.spectra)};
    while (beams == Beams::all && power.beams.size() < input.info.beams.size()) {
      power.beams.push_back(in_beam++->excess);
    }
    for (; std::ssize(power.antennas) < input.info.antennas; ++in_antenna) {
      power.antennas.push_back(in_antenna->excess);
      power.antenna_noises.push_back(in_antenna->noise);
    }
    if (own.spectra > 0) powers[index] = std::move(power);
  }
  return powers;
}

}  // namespace multibeam::cutout
