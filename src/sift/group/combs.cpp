#include <algorithm>
#include <cmath>
#include <complex>
#include <numbers>
#include <numeric>
#include <set>

#include "kernels/median.h"
#include "src/sift/course.h"
#include "src/sift/group/line_lists.h"
#include "src/sift/group/steps.h"
#include "src/tracks/lattice.h"

namespace multibeam::sift {
namespace {

using Lines = std::vector<std::uint32_t>;  // of one time, in the order of frequency

// In voltages, a tooth that data has widened gives faint narrow rows this far to either side.
constexpr double blur_bins = 2 * tracks::swing_bins;
// With time cut into so many rows, a track's width alone holds its smear.
constexpr int lattice_rows = 1 << 10;

// A comb, or a part of one, as one scan shows it at one time.
struct Comb : CombRow {
  std::uint32_t root = 0;  // its strongest row
  Trace tooth;             // one of them
  double reach_hz = 0;     // from that, within which any of its teeth lie
  double blur_hz = 0;
  bool is_fitted = false;  // by the search, which leaves a little on the flanks of bright teeth

  // From its nearest tooth.
  [[nodiscard]] double miss_hz(const Trace& row) const {
    return std::remainder(row.frequency_hz - tooth.frequency_at(row.time_s), spacing_hz);
  }
  // How far the row moves against the teeth.
  [[nodiscard]] double sweep_hz(const Trace& row) const {
    return std::abs(row.drift_hz_s - tooth.drift_hz_s) * row.duration_s;
  }

  [[nodiscard]] bool has_on_a_tooth(const Trace& row) const {
    const double apart_hz = std::abs(miss_hz(row));
    if (blur_hz == 0) {
      const auto [narrower_hz, wider_hz] = std::minmax(tooth.bin_hz, row.bin_hz);
      return row.is_line() && wider_hz <= 2 * narrower_hz &&
             apart_hz + sweep_hz(row) / 2 <= wider_hz * (is_fitted ? tracks::main_lobe_bins : 0.5);
    }
    // What noise would nearly give by itself need only cross a tooth.
    const double off_hz =
        apart_hz + (row.is_significant() ? sweep_hz(row) / 4 : -sweep_hz(row) / 2);
    return !row.is_echo() && row.bin_hz < blur_hz * 4 && off_hz <= 2.5 * blur_hz;
  }
};

std::uint32_t strongest_of(const Signals& signals, const Lines& lines) {
  return std::ranges::min(lines, {}, [&](std::uint32_t line) { return signals[line].rank; });
}

std::vector<tracks::Lattice> lattices_among(const Signals& signals, const Lines& lines,
                                            double bin_hz, double more_bins) {
  std::vector<tracks::SeenTrack> tracks;
  for (const std::uint32_t root : lines) {
    const Trace& line = signals[root];
    tracks.push_back(
        {{line.frequency_hz / bin_hz,
          static_cast<float>(line.drift_hz_s * line.duration_s / bin_hz / lattice_rows),
          static_cast<float>((line.bin_hz + 2 * line.stray_hz) / bin_hz + more_bins)},
         line.snr()});
  }
  return tracks::find_lattices(tracks, lattice_rows, bin_hz, tracks::WideApart::if_strong);
}

void find_sharp_combs(Signals& signals, const Lines& lines, std::vector<Comb>& combs) {
  if (std::ssize(lines) < tracks::fewest_teeth) return;
  const double bin_hz = finest_bin_hz(signals[lines.front()], signals.pointings());
  for (const tracks::Lattice& lattice : lattices_among(signals, lines, bin_hz, 0)) {
    Lines teeth;
    for (const int member : lattice.members) teeth.push_back(lines[member]);
    const std::uint32_t root = strongest_of(signals, teeth);
    for (const std::uint32_t tooth : teeth) signals.join(root, tooth);
    const double spacing_hz = lattice.spacing * bin_hz;
    combs.push_back(
        {{std::ssize(teeth), spacing_hz}, root, signals[root], lattice.places * spacing_hz});
  }
}

// Near a rough one, the spacing at which the lines fold into the sharpest heaps.
double sharpest_spacing_hz(const Signals& signals, const Lines& lines, double rough_hz,
                           double blur_hz) {
  constexpr int harmonics = 8;
  const double first_hz = signals[lines.front()].frequency_hz;
  const double step_hz = blur_hz / 2 * rough_hz / (signals[lines.back()].frequency_hz - first_hz);
  const auto sharpness = [&](double spacing_hz) {
    std::array<std::complex<double>, harmonics> sums{};
    for (const std::uint32_t line : lines) {
      const auto turn = std::polar(
          1.0, 2 * std::numbers::pi * (signals[line].frequency_hz - first_hz) / spacing_hz);
      for (std::complex<double> term = 1; std::complex<double> & sum : sums) sum += term *= turn;
    }
    return std::transform_reduce(sums.begin(), sums.end(), 0.0, std::plus{},
                                 [](auto sum) { return std::norm(sum); });
  };
  std::vector<double> spacings_hz;
  for (int step = -64; step <= 64; ++step) spacings_hz.push_back(rough_hz + step * step_hz);
  return std::ranges::max(spacings_hz, {}, sharpness);
}

// The lines that fold onto one place with one drift, where there are most of them.
Lines fullest_heap(const Signals& signals, const Lines& lines, Comb& comb) {
  Lines fullest;
  // Some dozens of them are enough to meet any heap that matters.
  for (std::size_t each = 0; each < lines.size(); each += lines.size() / 128 + 1) {
    comb.tooth = signals[lines[each]];
    Lines heap;
    std::ranges::copy_if(lines, std::back_inserter(heap), [&](std::uint32_t line) {
      return std::abs(comb.miss_hz(signals[line])) + comb.sweep_hz(signals[line]) / 4 <=
             1.5 * comb.blur_hz;
    });
    if (heap.size() > fullest.size()) fullest = std::move(heap);
  }
  return fullest;
}

// Satellites share a spacing, so once one of them has shown it, a few teeth are enough for the
// others.
void fold_into_combs(Signals& signals, Lines& lines, double spacing_hz, double blur_hz,
                     std::vector<Comb>& combs) {
  const auto median = [&](const Lines& some, const auto& value_of) {
    std::vector<double> values;
    for (const std::uint32_t line : some) values.push_back(value_of(signals[line]));
    return kernels::median_of(values);
  };
  for (Comb comb{{0, spacing_hz}, 0, {}, 0, blur_hz};;) {
    Lines heap = fullest_heap(signals, lines, comb);
    const double by_chance = static_cast<double>(lines.size()) * 3 * blur_hz / spacing_hz;
    if (static_cast<double>(heap.size()) < tracks::fewest_teeth + by_chance) return;
    std::erase_if(lines, [&](std::uint32_t line) { return std::ranges::count(heap, line) > 0; });
    // Noise on a wide tooth is never far over the threshold, so what is there is a tone.
    const double highest = 2 * median(heap, std::mem_fn(&Trace::excess));
    std::erase_if(heap, [&](std::uint32_t line) { return signals[line].excess > highest; });
    comb.root = strongest_of(signals, heap);
    comb.tooth = signals[comb.root];
    comb.tooth.frequency_hz += median(heap, [&](const Trace& row) { return comb.miss_hz(row); });
    comb.tooth.drift_hz_s = static_cast<float>(median(heap, std::mem_fn(&Trace::drift_hz_s)));
    comb.tooth.bin_hz = static_cast<float>(blur_hz / 2);
    comb.reach_hz = signals[heap.back()].frequency_hz - signals[heap.front()].frequency_hz;
    std::set<std::int64_t> places;
    for (const std::uint32_t line : heap)
      places.insert(
          std::llround((signals[line].frequency_hz - comb.tooth.frequency_hz) / spacing_hz));
    comb.lines = std::ssize(places);
    if (comb.lines >= tracks::fewest_teeth) combs.push_back(comb);
  }
}

void find_blurred_combs(Signals& signals, Lines lines, std::vector<Comb>& combs) {
  if (std::ssize(lines) < tracks::fewest_teeth) return;
  const double bin_hz = signals[lines.front()].bin_hz;
  std::vector<tracks::Lattice> lattices = lattices_among(signals, lines, bin_hz, 4 * blur_bins);
  std::ranges::stable_sort(lattices, std::greater{},
                           [](const tracks::Lattice& each) { return each.members.size(); });
  for (const tracks::Lattice& lattice : lattices) {
    const double middle_hz = lattice.channel_of(lattice.places / 2.0) * bin_hz;
    const auto far = std::ranges::stable_partition(lines, [&](std::uint32_t line) {
      return std::abs(signals[line].frequency_hz - middle_hz) <= 2 * tracks::surroundings_hz;
    });
    Lines near(lines.begin(), far.begin());
    lines.erase(lines.begin(), far.begin());
    if (std::ssize(near) < tracks::fewest_teeth) continue;
    const double spacing_hz =
        sharpest_spacing_hz(signals, near, lattice.spacing * bin_hz, blur_bins * bin_hz);
    fold_into_combs(signals, near, spacing_hz, blur_bins * bin_hz, combs);
  }
}

std::vector<Comb> combs_in(Signals& signals, const std::map<std::uint32_t, CombRow>& comb_rows) {
  std::vector<Comb> combs;
  for (std::uint32_t root = 0; root < signals.size() && !comb_rows.empty(); ++root) {
    const auto row = comb_rows.find(signals[root].row);
    if (row == comb_rows.end() || row->second.lines < tracks::fewest_teeth || !signals.speaks(root))
      continue;
    const auto& [lines, spacing_hz] = row->second;
    // Its teeth go on beyond the nulls of its envelope, too faint for most to be counted.
    combs.push_back(
        {row->second, root, signals[root], 2 * static_cast<double>(lines) * spacing_hz, 0, true});
    signals.note(root).own_lines = lines;
  }
  for (const LineLists lists{signals}; const auto& [when, lines] : lists.all()) {
    Lines significant, faint;
    for (const std::uint32_t line : lines) {
      if (signals[line].is_significant() && !signals.is_in_depths(line))
        significant.push_back(line);
    }
    find_sharp_combs(signals, significant, combs);
    for (const std::uint32_t line : lines) {
      const Trace& head = signals[signals.head(line)];
      if (!head.removed && head.snr() < tracks::strong_sigmas && !signals.is_in_depths(line))
        faint.push_back(line);
    }
    find_blurred_combs(signals, std::move(faint), combs);
    if (signals.poll()) signals.poll()();
  }
  return combs;
}

// A bright tooth gives several rows about as strong, where a tone on a tooth stands alone.
bool is_one_of_several(const Signals& signals, std::uint32_t root, double blur_hz) {
  const Trace& row = signals[root];
  tracks::Corridor beside = corridor_of(row);
  beside.half_width_hz += blur_hz;
  int others = 0;
  signals.search(root, beside, [&](std::uint32_t position) {
    const Trace& other = signals[position];
    others += position != root && other.pointing == row.pointing && other.is_carrier() &&
              std::abs(other.frequency_hz - row.frequency_hz) <= 2 * blur_hz &&
              2 * other.excess > row.excess;
  });
  return others >= tracks::fewest_in_a_tangle;
}

// The rows that lie on its teeth, but for those that outshine it.
void join_teeth(Signals& signals, const Comb& comb) {
  const bool is_blurred = comb.blur_hz > 0;
  tracks::Corridor band = corridor_of(comb.tooth, is_blurred ? comb.tooth.duration_s / 2 : 0);
  band.half_width_hz = comb.reach_hz;
  Lines teeth;
  signals.search(comb.root, band, [&](std::uint32_t other) {
    const Trace& rival = signals[is_blurred ? signals.head(other) : other];
    if (signals[other].pointing == comb.tooth.pointing && signals.is_root(other) &&
        comb.has_on_a_tooth(signals[other]) &&
        (rival.rank >= comb.tooth.rank ||
         (is_blurred && is_one_of_several(signals, signals.head(other), comb.blur_hz)))) {
      teeth.push_back(other);
    }
  });
  for (const std::uint32_t tooth : teeth) signals.join(comb.root, tooth);
}

// Each time another tooth may be the strongest, so parts are known by their spacing and their
// drift.
bool are_parts_of_one(const Comb& comb, const Comb& other, const Pointings& pointings) {
  const tracks::Path path = path_from(comb.tooth, pointings);
  Trace moved = other.tooth;
  moved.frequency_hz = path.at(moved.time_s).frequency_hz;
  return std::abs(other.tooth.frequency_hz - comb.tooth.frequency_hz) <=
             comb.reach_hz + other.reach_hz &&
         std::abs(comb.spacing_hz - other.spacing_hz) <= finest_bin_hz(comb.tooth, pointings) &&
         std::abs(moved.time_s - comb.tooth.time_s) <= tracks::longest_parabola_s &&
         path.miss(moved.sighting()).is_within_errors();
}

}  // namespace

void join_combs(Signals& signals, const std::map<std::uint32_t, CombRow>& comb_rows) {
  std::vector<Comb> combs = combs_in(signals, comb_rows);
  std::ranges::sort(combs, {}, [](const Comb& comb) {
    return std::pair{comb.tooth.frequency_hz - comb.reach_hz, comb.tooth.rank};
  });
  for (auto comb = combs.begin(); comb != combs.end(); ++comb) {
    join_teeth(signals, *comb);
    const double high_hz = comb->tooth.frequency_hz + comb->reach_hz;
    for (auto next = comb + 1;
         next != combs.end() && next->tooth.frequency_hz - next->reach_hz <= high_hz; ++next) {
      if (are_parts_of_one(*comb, *next, signals.pointings())) signals.join(comb->root, next->root);
    }
  }
  std::map<std::pair<std::uint32_t, LineLists::Key>, std::int64_t>
      lines;  // of a signal, at one time
  for (const Comb& comb : combs) {
    const LineLists::Key when{signals.scan(comb.root), std::round(comb.tooth.time_s)};
    Findings& found = signals.note(comb.root);
    found.lines = std::max(found.lines, lines[{signals.head(comb.root), when}] += comb.lines);
    found.spacing_hz = comb.spacing_hz;
  }
}

}  // namespace multibeam::sift
