#include "src/voltage/merge.h"

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <iterator>
#include <map>
#include <tuple>
#include <unordered_map>
#include <utility>

#include "io/kind_table.h"
#include "kernels/noise.h"
#include "src/tracks/clean.h"
#include "src/tracks/leakage.h"
#include "src/tracks/sameness.h"

// Detections first fall into the cells of a fixed grid, each of which keeps its strongest and a
// count. That is what bounds memory and forgets the order. When the block is done, the cells'
// detections go through tracks::clean().
namespace multibeam::voltage {
namespace {

using io::Detection;
using io::Kind;

constexpr std::size_t most_cells_of_a_kind = 1 << 15;

// A total order, so that equal strengths do not leave the choice to the order of arrival.
bool outranks(const Detection& a, const Detection& b) {
  const double a_strength = io::strength_of(a);
  const double b_strength = io::strength_of(b);
  if (a_strength != b_strength) return a_strength > b_strength;
  const auto key = [](const Detection& row) {
    const auto bits = [](double value) { return std::bit_cast<std::uint64_t>(value); };
    return std::tuple{std::abs(row.drift_hz_s),
                      row.drift_hz_s,
                      row.fft_length,
                      row.time_s,
                      row.frequency_hz,
                      row.polarization,
                      bits(row.period_s),
                      bits(row.delay_s),
                      row.power,
                      row.duration_s,
                      bits(row.mean_power)};
  };
  return key(a) < key(b);
}

}  // namespace

struct Cell {
  std::int64_t polarization, fft_length;
  std::array<std::uint64_t, 3> place;
  bool operator==(const Cell&) const = default;
};

struct CellHash {
  std::size_t operator()(const Cell& cell) const {
    return kernels::derive_seed(cell.place[0], cell.place[1], cell.place[2],
                                cell.fft_length + cell.polarization);
  }
};

// One bin by one spectrum by the drift that moves a track one bin, each doubled `coarseness` times.
static Cell cell_of(const Detection& row, double band_hz, int coarseness) {
  const auto index = [coarseness](double cells) {
    constexpr double origin = 0x1p40;  // keeps indices positive, so that halving ends at one cell
    return static_cast<std::uint64_t>(std::clamp(std::round(cells), -origin, origin) + origin) >>
           coarseness;
  };
  const double bin_hz = row.bandwidth_hz;
  const bool is_echo = !io::traits_of(row.kind).has_frequency;
  const bool has_track = io::traits_of(row.kind).extent != io::Extent::spectrum;
  return {row.polarization,
          row.fft_length,
          {index(is_echo ? row.delay_s * band_hz : row.frequency_hz / bin_hz),
           index(row.time_s * bin_hz - 0.25),
           index(has_track ? row.drift_hz_s * row.duration_s / bin_hz : 0)}};
}

// The grid's coarseness ends as the least at which all the detections fit, whatever their order.
class Grid {
 public:
  void add(Detection&& row, double band_hz) {
    insert(std::move(row), band_hz);
    while (cells_.size() > most_cells_of_a_kind) {
      ++coarseness_;
      for (auto& [cell, kept] : std::exchange(cells_, {})) insert(std::move(kept), band_hz);
    }
  }

  // Strongest first.
  std::vector<Detection> take() {
    std::vector<Detection> rows;
    rows.reserve(cells_.size());
    for (auto& [cell, kept] : std::exchange(cells_, {})) rows.push_back(std::move(kept));
    coarseness_ = 0;
    std::ranges::sort(rows, outranks);
    return rows;
  }

 private:
  void insert(Detection&& row, double band_hz) {
    const auto [place, is_new] = cells_.try_emplace(cell_of(row, band_hz, coarseness_));
    Detection& kept = place->second;
    const std::int64_t merged = row.merged + (is_new ? 0 : kept.merged);
    if (is_new || outranks(row, kept)) kept = std::move(row);
    kept.merged = merged;
  }

  std::unordered_map<Cell, Detection, CellHash> cells_;
  int coarseness_ = 0;
};

namespace {

// Keeps the first of the rows that have one owner, and counts the others in it.
std::vector<Detection> one_for_each(std::vector<Detection> rows,
                                    std::span<const std::uint32_t> owners) {
  std::vector<Detection> survivors;
  std::unordered_map<std::uint32_t, std::size_t> survivor_of;
  for (std::size_t index = 0; index < rows.size(); ++index) {
    const auto [entry, is_first] = survivor_of.try_emplace(owners[index], survivors.size());
    if (is_first) {
      survivors.push_back(std::move(rows[index]));
    } else {
      survivors[entry->second].merged += rows[index].merged;
    }
  }
  return survivors;
}

std::vector<tracks::Trace> traces_of(std::span<const Detection> rows) {
  std::vector<tracks::Trace> traces;
  traces.reserve(rows.size());
  for (const Detection& row : rows) traces.push_back(tracks::trace_of(row));
  return traces;
}

// `rows` are of one kind and polarisation, strongest first, and so are the survivors.
std::vector<Detection> without_copies(std::vector<Detection> rows) {
  std::vector<std::uint32_t> signals;
  for (const tracks::Cause& each : tracks::clean(traces_of(rows))) signals.push_back(each.signal);
  return one_for_each(std::move(rows), signals);
}

// A burst lifts every track through it over the carrier threshold. One of them stands for all.
std::vector<Detection> one_for_each_burst(std::vector<Detection> carriers,
                                          std::vector<Detection>& spikes) {
  constexpr std::size_t most_bursts = 4096;
  std::ranges::sort(spikes, outranks);
  const std::vector bursts =
      traces_of(std::span{spikes}.first(std::min(spikes.size(), most_bursts)));
  std::vector<std::uint32_t> owners;
  for (const tracks::Trace& carrier : traces_of(carriers)) {
    const auto burst = std::ranges::find_if(bursts, [&](const tracks::Trace& spike) {
      tracks::Leaks leaks{carrier};
      return leaks.add(spike) > 0 && leaks.explain_it();
    });
    owners.push_back(burst != bursts.end() ? burst - bursts.begin() : most_bursts + owners.size());
  }
  return one_for_each(std::move(carriers), owners);
}

// A carrier takes the better measurement of its own follow-up, if that holds most of its power. The
// followed rows that nothing explains are carriers of their own.
void add_followed(std::vector<Detection>& carriers, std::span<const Detection> spikes,
                  std::vector<Detection> followed) {
  if (followed.empty()) return;
  std::ranges::stable_sort(followed, std::greater{}, &Detection::coherent_power);
  std::vector<tracks::Trace> traces = traces_of(carriers);
  const std::size_t first_spike = traces.size();
  std::ranges::copy(traces_of(spikes), std::back_inserter(traces));
  std::size_t index = traces.size();
  std::ranges::copy(traces_of(followed), std::back_inserter(traces));
  const std::vector<tracks::Cause> causes = tracks::clean(traces);
  for (Detection& row : followed) {
    const tracks::Trace& own = traces[index];
    const std::size_t signal = causes[index].signal;
    if (signal == index++) {
      carriers.push_back(std::move(row));
    } else if (signal < first_spike && std::isnan(carriers[signal].coherent_power) &&
               tracks::scalloping_margin * own.excess > traces[signal].excess &&
               tracks::follows(own, traces[signal])) {
      row.power = row.score = carriers[signal].power;
      row.merged = carriers[signal].merged;
      row.origin = carriers[signal].origin;
      carriers[signal] = std::move(row);
    }
  }
}

}  // namespace

class Merger::Cells {
 public:
  explicit Cells(const engine::Plan& plan)
      : band_hz_{plan.shape.sample_rate_hz},
        longest_spectrum_s_{plan.lengths.back().fft_length / band_hz_} {}

  void add(Detection&& row) {
    if (std::isfinite(row.coherent_power)) return followed_.push_back(std::move(row));
    grids_[io::index_of(row.kind)].add(std::move(row), band_hz_);
  }

  std::vector<Detection> finish(std::vector<Detection> rows) {
    std::array<std::vector<Detection>, io::all_kinds.size()> kept;
    for (const Kind kind : io::all_kinds) kept[io::index_of(kind)] = survivors_of(kind);
    std::vector<Detection>& carriers = kept[io::index_of(Kind::carrier)];
    carriers = one_for_each_burst(std::move(carriers), kept[io::index_of(Kind::spike)]);
    add_followed(carriers, kept[io::index_of(Kind::spike)], std::exchange(followed_, {}));
    for (std::vector<Detection>& of_kind : kept) {
      std::ranges::move(of_kind, std::back_inserter(rows));
    }
    std::ranges::sort(rows, [](const Detection& a, const Detection& b) {
      const auto a_key = std::tie(a.kind, a.frequency_hz, a.time_s);
      const auto b_key = std::tie(b.kind, b.frequency_hz, b.time_s);
      return a_key != b_key ? a_key < b_key : outranks(a, b);
    });
    return rows;
  }

 private:
  // Spectra nest, so a spike's copies lie within one spectrum of the longest length. A lasting
  // tone thus keeps a spike in each of those, which traces its path for the sifting.
  std::vector<Detection> survivors_of(Kind kind) {
    std::map<std::pair<int, double>, std::vector<Detection>> groups;
    for (Detection& row : grids_[io::index_of(kind)].take()) {
      const double slot = kind == Kind::spike ? std::floor(row.time_s / longest_spectrum_s_) : 0;
      groups[{row.polarization, slot}].push_back(std::move(row));
    }
    std::vector<Detection> survivors;
    for (auto& [key, rows] : groups) {
      std::ranges::move(without_copies(std::move(rows)), std::back_inserter(survivors));
    }
    return survivors;
  }

  double band_hz_;
  double longest_spectrum_s_;
  std::array<Grid, io::all_kinds.size()> grids_;
  std::vector<Detection> followed_;
};

Merger::Merger(const engine::Plan& plan) : cells_{std::make_unique<Cells>(plan)} {}
Merger::~Merger() = default;

void Merger::add(std::vector<Detection>&& detections) {
  for (Detection& row : detections) cells_->add(std::move(row));
}

std::vector<Detection> Merger::finish(std::vector<Detection> removed_lines) {
  return cells_->finish(std::move(removed_lines));
}

}  // namespace multibeam::voltage
