#include "src/voltage/merge.h"

#include <tbb/parallel_sort.h>

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <iterator>
#include <map>
#include <span>
#include <tuple>
#include <unordered_map>
#include <utility>

#include "io/kind_table.h"
#include "kernels/noise.h"
#include "src/tracks/clean.h"
#include "src/tracks/leakage.h"
#include "src/tracks/parallel.h"
#include "src/tracks/sameness.h"

// Detections first fall into the cells of a fixed grid, each of which keeps its strongest and a
// count. That is what bounds memory and forgets the order. When the block is done, the cells'
// detections go through tracks::clean().
namespace multibeam::voltage {
namespace {

using io::Detection;
using io::Kind;
// Rows stay where they are until the survivors are known, since they are large.
using Rows = std::vector<Detection*>;

constexpr std::size_t most_cells_of_a_kind = 1 << 15;

// A total order, so that equal strengths do not leave the choice to the order of arrival.
bool outranks(const Detection* a, const Detection* b) {
  const double a_strength = io::strength_of(*a);
  const double b_strength = io::strength_of(*b);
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
  return key(*a) < key(*b);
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

namespace {

// One bin by one spectrum by the drift that moves a track one bin, each doubled `coarseness` times.
Cell cell_of(const Detection& row, double band_hz, int coarseness) {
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

// Keeps the first of the rows that have one owner, and counts the others in it.
Rows one_for_each(const Rows& rows, std::span<const std::uint32_t> owners) {
  Rows survivors;
  std::unordered_map<std::uint32_t, Detection*> survivor_of;
  for (std::size_t index = 0; index < rows.size(); ++index) {
    const auto [entry, is_first] = survivor_of.try_emplace(owners[index], rows[index]);
    if (is_first) {
      survivors.push_back(rows[index]);
    } else {
      entry->second->merged += rows[index]->merged;
    }
  }
  return survivors;
}

std::vector<tracks::Trace> traces_of(std::span<Detection* const> rows) {
  std::vector<tracks::Trace> traces;
  traces.reserve(rows.size());
  for (const Detection* row : rows) traces.push_back(tracks::trace_of(*row));
  return traces;
}

// `rows` are of one kind, strongest first. Those of one polarisation and slot of time are compared.
Rows without_copies(const Rows& rows, double slot_s) {
  std::map<std::pair<int, double>, Rows> groups;
  for (Detection* row : rows) {
    groups[{row->polarization, std::floor(row->time_s / slot_s)}].push_back(row);
  }
  std::vector<Rows> each_group;
  each_group.reserve(groups.size());
  for (auto& [key, group] : groups) each_group.push_back(std::move(group));
  tracks::for_each(each_group.size(), 1, {}, [&](std::size_t index) {
    Rows& group = each_group[index];
    std::vector<std::uint32_t> signals;
    for (const tracks::Cause& each : tracks::clean(traces_of(group)))
      signals.push_back(each.signal);
    group = one_for_each(group, signals);
  });
  Rows survivors;
  for (const Rows& group : each_group) std::ranges::copy(group, std::back_inserter(survivors));
  return survivors;
}

// A burst lifts every track through it over the carrier threshold. One of them stands for all.
Rows one_for_each_burst(const Rows& carriers, const Rows& spikes) {
  constexpr std::size_t most_bursts = 4096;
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
  return one_for_each(carriers, owners);
}

// A carrier takes the better measurement of its own follow-up, if that holds most of its power. The
// followed rows that nothing explains are carriers of their own.
void add_followed(Rows& carriers, const Rows& spikes, std::span<Detection> followed) {
  if (followed.empty()) return;
  Rows rows = carriers;
  const std::size_t first_spike = rows.size();
  rows.insert(rows.end(), spikes.begin(), spikes.end());
  const std::size_t first_followed = rows.size();
  std::vector<tracks::Trace> traces = traces_of(rows);
  std::ranges::stable_sort(followed, std::greater{}, &Detection::coherent_power);
  for (Detection row : followed) {
    row.origin = io::Origin::follow_up;  // here even a strong one counts by its coherent power
    traces.push_back(tracks::trace_of(row));
  }
  const std::vector<tracks::Cause> causes = tracks::clean(traces);
  for (std::size_t index = first_followed; index < traces.size(); ++index) {
    Detection& row = followed[index - first_followed];
    const std::size_t signal = causes[index].signal;
    if (signal == index) {
      carriers.push_back(&row);
    } else if (signal < first_spike && std::isnan(carriers[signal]->coherent_power) &&
               tracks::scalloping_margin * traces[index].excess > traces[signal].excess &&
               tracks::follows(traces[index], traces[signal])) {
      const Detection& found = *std::exchange(carriers[signal], &row);
      row.power = row.score = found.power;
      row.merged = found.merged;
      row.origin = found.origin;
    }
  }
}

}  // namespace

// The grid's coarseness ends as the least at which all the detections fit, whatever their order.
class Merger::Grid {
 public:
  explicit Grid(double band_hz) : band_hz_{band_hz} {}

  void add(Detection&& row) {
    const auto [place, is_new] = cells_.try_emplace(cell_of(row, band_hz_, coarseness_));
    if (!is_new) return join(place->second, std::move(row));
    place->second = std::move(row);
    while (cells_.size() > most_cells_of_a_kind) {
      ++coarseness_;
      for (auto finer = std::exchange(cells_, {}); !finer.empty();) {
        auto node = finer.extract(finer.begin());
        node.key() = cell_of(node.mapped(), band_hz_, coarseness_);
        auto tried = cells_.insert(std::move(node));
        if (!tried.inserted) join(tried.position->second, std::move(tried.node.mapped()));
      }
    }
  }

  // The row's cell, if that holds a stronger one.
  [[nodiscard]] Detection* keeper_of(const Detection& row) {
    const auto place = cells_.find(cell_of(row, band_hz_, coarseness_));
    return place != cells_.end() && !outranks(&row, &place->second) ? &place->second : nullptr;
  }

  Rows strongest_first() {
    Rows rows;
    rows.reserve(cells_.size());
    for (auto& [cell, kept] : cells_) rows.push_back(&kept);
    tbb::parallel_sort(rows, outranks);
    return rows;
  }

  // If `row` is one of its own. Its values are in `moved`.
  void erase(const Detection* row, const Detection& moved) {
    const auto place = cells_.find(cell_of(moved, band_hz_, coarseness_));
    if (place != cells_.end() && &place->second == row) cells_.erase(place);
  }

  void clear() { *this = Grid{band_hz_}; }

 private:
  static void join(Detection& kept, Detection&& row) {
    const std::int64_t merged = kept.merged + row.merged;
    if (outranks(&row, &kept)) kept = std::move(row);
    kept.merged = merged;
  }

  double band_hz_;
  std::unordered_map<Cell, Detection, CellHash> cells_;
  int coarseness_ = 0;
};

Merger::Merger(const engine::Plan& plan)
    : longest_spectrum_s_{plan.lengths.back().fft_length / plan.shape.sample_rate_hz},
      grids_(io::all_kinds.size(), Grid{plan.shape.sample_rate_hz}) {}

Merger::~Merger() = default;

// In a flood nearly every row only adds to a count, and the cores share the search for that.
void Merger::add(std::vector<Detection>&& detections) {
  constexpr std::size_t rows_at_a_time = 256;
  const auto is_followed = [](const Detection& row) { return std::isfinite(row.coherent_power); };
  std::vector<std::pair<Detection*, std::int64_t>> counts(detections.size());
  tracks::for_each(detections.size(), rows_at_a_time, {}, [&](std::size_t index) {
    const Detection& row = detections[index];
    if (!is_followed(row))
      counts[index] = {grids_[io::index_of(row.kind)].keeper_of(row), row.merged};
  });
  for (const auto& [keeper, merged] : counts) {
    if (keeper != nullptr) keeper->merged += merged;
  }
  for (std::size_t index = 0; index < detections.size(); ++index) {
    if (counts[index].first != nullptr) continue;
    Detection& row = detections[index];
    if (is_followed(row)) {
      followed_.push_back(std::move(row));
    } else {
      grids_[io::index_of(row.kind)].add(std::move(row));
    }
  }
}

std::deque<Detection> Merger::finish(std::vector<Detection> removed_lines) {
  std::array<Rows, io::all_kinds.size()> kept;
  tracks::for_each(kept.size(), 1, {}, [&](std::size_t index) {
    // Spectra nest, so a spike's copies lie within one spectrum of the longest length. A lasting
    // tone thus keeps a spike in each of those, which traces its path for the sifting.
    const double slot_s = index == io::index_of(Kind::spike) ? longest_spectrum_s_ : HUGE_VAL;
    kept[index] = without_copies(grids_[index].strongest_first(), slot_s);
  });
  Rows& spikes = kept[io::index_of(Kind::spike)];
  Rows& carriers = kept[io::index_of(Kind::carrier)];
  std::ranges::sort(spikes, outranks);
  carriers = one_for_each_burst(carriers, spikes);
  add_followed(carriers, spikes, followed_);

  Rows all;
  for (Detection& line : removed_lines) all.push_back(&line);
  for (const Rows& of_kind : kept) all.insert(all.end(), of_kind.begin(), of_kind.end());
  std::ranges::sort(all, [](const Detection* a, const Detection* b) {
    const auto a_key = std::tie(a->kind, a->frequency_hz, a->time_s);
    const auto b_key = std::tie(b->kind, b->frequency_hz, b->time_s);
    return a_key != b_key ? a_key < b_key : outranks(a, b);
  });
  // Each takes the memory that the one before it left, so a flood is not held twice.
  std::deque<Detection> survivors;
  for (Detection* row : all) {
    survivors.push_back(std::move(*row));
    grids_[io::index_of(survivors.back().kind)].erase(row, survivors.back());
  }
  for (Grid& grid : grids_) grid.clear();
  followed_ = std::vector<Detection>{};
  return survivors;
}

}  // namespace multibeam::voltage
