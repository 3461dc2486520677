#include "src/voltage/merge.h"

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <iterator>
#include <map>
#include <numeric>
#include <tuple>
#include <unordered_map>
#include <utility>

#include "kernels/noise.h"
#include "src/voltage/merge_ridges.h"
#include "src/voltage/merge_rules.h"

// Detections first fall into the cells of a fixed grid, each of which keeps its strongest and a
// count. That is what bounds memory and forgets the order. When the block is done, each cell's
// detection, from the strongest down, takes in the weaker ones that it accounts for.
namespace multibeam::voltage {
namespace {

using io::Detection;
using io::Kind;

constexpr std::size_t most_cells_of_a_kind = 1 << 15;

// A total order, so that equal strengths do not leave the choice to the order of arrival.
bool outranks(const Detection& a, const Detection& b) {
  const double a_strength = trace_of(a).strength;
  const double b_strength = trace_of(b).strength;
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
  const bool is_echo = row.kind == Kind::autocorr;
  const bool has_track = !is_echo && row.kind != Kind::spike;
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

// `rows` are of one kind and polarisation, strongest first, and so are the survivors.
std::vector<Detection> absorb_copies(std::vector<Detection> rows, const MergeRules& rules) {
  const Kind kind = rows.front().kind;
  std::vector<Trace> traces;
  std::ranges::transform(rows, std::back_inserter(traces), trace_of);
  std::vector<std::size_t> left(rows.size());
  std::iota(left.begin(), left.end(), 0);
  const std::vector<std::size_t> summits = kind == Kind::carrier ? summits_of(traces, rules) : left;
  std::ranges::reverse(left);

  std::vector<Detection> survivors;
  std::map<std::size_t, std::size_t> survivor_of_summit;
  while (!left.empty()) {
    const std::size_t strongest = left.back();
    left.pop_back();
    const auto [entry, is_first] =
        survivor_of_summit.try_emplace(summits[strongest], survivors.size());
    if (is_first) {
      survivors.push_back(std::move(rows[strongest]));
    } else {
      survivors[entry->second].merged += rows[strongest].merged;
    }
    Detection& survivor = survivors[entry->second];
    std::erase_if(left, [&](std::size_t other) {
      if (!rules.is_copy(kind, traces[strongest], traces[other])) return false;
      survivor.merged += rows[other].merged;
      return true;
    });
  }
  return survivors;
}

// A burst lifts every track through it over the carrier threshold. One of them stands for all.
void absorb_carriers_of_bursts(std::vector<Detection>& carriers, std::vector<Detection>& spikes,
                               const MergeRules& rules) {
  constexpr std::size_t most_bursts = 4096;
  std::ranges::sort(spikes, outranks);
  std::vector<Trace> bursts;
  for (std::size_t i = 0; i < std::min(spikes.size(), most_bursts); ++i) {
    bursts.push_back(trace_of(spikes[i]));
  }
  std::map<std::ptrdiff_t, std::size_t> survivor_of_burst;
  std::vector<Detection> survivors;
  for (Detection& carrier : carriers) {
    const Trace trace = trace_of(carrier);
    const auto burst = std::ranges::find_if(
        bursts, [&](const Trace& spike) { return rules.rests_on_spike(trace, spike); });
    if (burst != bursts.end()) {
      const auto [entry, is_first] =
          survivor_of_burst.try_emplace(burst - bursts.begin(), survivors.size());
      if (!is_first) {
        survivors[entry->second].merged += carrier.merged;
        continue;
      }
    }
    survivors.push_back(std::move(carrier));
  }
  carriers = std::move(survivors);
}

}  // namespace

class Merger::Cells {
 public:
  explicit Cells(const engine::Plan& plan) : rules_{plan} {
    for (const engine::LengthPlan& length : plan.lengths) {
      longest_spectrum_s_ =
          std::max(longest_spectrum_s_, length.fft_length / plan.shape.sample_rate_hz);
    }
  }

  void add(Detection&& row) {
    grids_[io::index_of(row.kind)].add(std::move(row), rules_.band_hz());
  }
  void add_removed(Detection&& line) { removed_.push_back(std::move(line)); }

  std::vector<Detection> finish() {
    std::array<std::vector<Detection>, io::all_kinds.size()> kept;
    for (const Kind kind : io::all_kinds) kept[io::index_of(kind)] = survivors_of(kind);
    absorb_carriers_of_bursts(kept[io::index_of(Kind::carrier)], kept[io::index_of(Kind::spike)],
                              rules_);
    std::vector<Detection> rows = std::exchange(removed_, {});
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
      std::ranges::move(absorb_copies(std::move(rows), rules_), std::back_inserter(survivors));
    }
    return survivors;
  }

  MergeRules rules_;
  double longest_spectrum_s_ = 0;
  std::array<Grid, io::all_kinds.size()> grids_;
  std::vector<Detection> removed_;
};

Merger::Merger(const engine::Plan& plan) : cells_{std::make_unique<Cells>(plan)} {}
Merger::~Merger() = default;

void Merger::add(std::vector<Detection>&& detections) {
  for (Detection& row : detections) cells_->add(std::move(row));
}

void Merger::add_removed(std::vector<Detection>&& lines) {
  for (Detection& line : lines) cells_->add_removed(std::move(line));
}

std::vector<Detection> Merger::finish() { return cells_->finish(); }

}  // namespace multibeam::voltage
