#include "src/sift/candidates.h"

#include <fmt/format.h>
#include <tbb/parallel_sort.h>
#include <tbb/task_group.h>

#include <algorithm>
#include <bit>
#include <cmath>

#include "io/time.h"
#include "kernels/noise.h"
#include "src/sift/course.h"
#include "src/sift/limits.h"
#include "src/sift/look/patch_fit.h"

namespace multibeam::sift {
namespace {

// Of a signal's rows in ON scans. Times count from its head's.
struct Extent {
  float start_s = HUGE_VALF;
  float end_s = -HUGE_VALF;
  std::uint32_t detections = 0;
};

std::vector<Extent> extents_of(const Signals& signals) {
  std::vector<Extent> extents(signals.size());
  for (std::uint32_t position = 0; position < signals.size(); ++position) {
    const Trace& row = signals[position];
    if (signals.pointings().is_off(row.pointing)) continue;
    const std::uint32_t head = signals.head(position);
    Extent& extent = extents[head];
    extent.start_s =
        std::min(extent.start_s, static_cast<float>(row.start_s() - signals[head].time_s));
    extent.end_s = std::max(extent.end_s, static_cast<float>(row.end_s() - signals[head].time_s));
    ++extent.detections;
  }
  return extents;
}

// Noise is a part of what the observation gives anyway.
double false_events_of(const Verdicts& verdicts, const Verdict& verdict, bool knows_trials) {
  const double measured = verdicts.false_events(verdict.head);
  return knows_trials && measured >= 0 ? std::max(measured, std::pow(10.0, -verdict.significance))
                                       : measured;
}

std::vector<std::uint32_t> ranked(const Signals& signals, const Verdicts& verdicts,
                                  bool knows_trials) {
  enum class Tier : std::uint8_t { shortlist, clean, flagged, none };
  struct Place {
    double significance = 0;
    float false_events = 0;
    std::uint32_t rank = 0;
    std::uint16_t on_scans = 0;
    Tier tier = Tier::none;
  };
  std::vector<Place> places(signals.size());
  signals.for_each_head([&](std::uint32_t head) {
    const std::optional<Verdict> verdict = verdicts.of(head);
    if (!verdict) return;
    Place& place =
        places[head] = {.significance = verdict->significance, .rank = signals[head].rank};
    place.tier = verdict->flags.empty() ? Tier::clean : Tier::flagged;
    if (place.tier == Tier::flagged ||
        place.significance <= -std::log10(io::significant_false_alarms))
      return;
    place.tier = Tier::shortlist;
    place.false_events =
        std::fmin(static_cast<float>(false_events_of(verdicts, *verdict, knows_trials)), HUGE_VALF);
    if (signals.pointings().has_off_scans())
      place.on_scans = static_cast<std::uint16_t>(verdict->on_scans);
  });
  std::erase_if(places, [](const Place& place) { return place.tier == Tier::none; });
  tbb::parallel_sort(places, [](const Place& a, const Place& b) {
    return std::tie(a.tier, a.false_events, b.on_scans, b.significance, a.rank) <
           std::tie(b.tier, b.false_events, a.on_scans, a.significance, b.rank);
  });
  std::vector<std::uint32_t> heads;
  heads.reserve(places.size());
  for (const Place& place : places) heads.push_back(signals.by_rank()[place.rank]);
  return heads;
}

// What a candidate takes from the recording of its strongest detection.
struct Label {
  std::string source_name, file;
  std::uint64_t seed =
      0;  // of its ids; it stays when the file is moved, or renamed if it has a date

  explicit Label(const io::InputRecord& input)
      : source_name{io::source_name_of(input)}, file{io::file_name_of(input)} {
    const io::RecordingInfo& info = input.info;
    const io::Beam beam = info.beams.empty() ? io::Beam{} : info.beams.front();
    for (const char letter :
         fmt::format("{} {} {:.4f} {:.4f}", info.start_time ? io::iso_text(*info.start_time) : file,
                     source_name, beam.ra_deg.value_or(0), beam.dec_deg.value_or(0))) {
      seed = kernels::derive_seed(seed, static_cast<unsigned char>(letter));
    }
  }
};

// It is rounded, so that another device's rows give the same. With no vowels, and a letter first,
// no spreadsheet takes it for a word, a date or a number.
std::string id_of(const io::Detection& row, std::uint64_t seed) {
  constexpr std::string_view symbols = "bcdfghjkmnpqrstvwxz23456789";
  constexpr std::size_t letters = 19, length = 10;
  const auto rounded = [](double value) {
    return std::bit_cast<std::uint64_t>(std::round(std::isnan(value) ? 0 : value) + 0.0);
  };
  std::uint64_t bits = kernels::derive_seed(
      seed, row.beam, io::index_of(row.kind), rounded(100 * row.time_s), rounded(row.frequency_hz),
      rounded(100 * row.drift_hz_s), rounded(1e3 * row.period_s), rounded(1e6 * row.delay_s));
  std::string id;
  for (std::size_t choices = letters; id.size() < length;
       bits /= choices, choices = symbols.size()) {
    id += symbols[bits % choices];
  }
  return id;
}

void add_label(const Label& label, io::Candidate& row) {
  row.id = id_of(row, label.seed);
  row.source_name = label.source_name;
  row.file = label.file;
}

// A train is shown by its fold, which has its period, even if one of its teeth is more significant.
std::uint32_t shown_row(const Signals& signals, const Verdict& verdict) {
  for (const std::uint32_t root : verdict.roots) {
    if (const std::uint32_t fold = signals.findings(root).best_fold; fold != none) return fold;
  }
  return verdict.roots.front();
}

// Several scans measure a drift and a curvature better than one.
void fit_course(const Signals& signals, const Verdict& verdict, io::Candidate& row) {
  if (verdict.roots.size() < 2 || row.kind != io::Kind::carrier) return;
  const Course course{signals, verdict.roots};
  if (!course.path || course.on_path.size() < 2) return;
  row.curvature_hz_s2 = course.path->curvature_hz_s2();
  if (course.line_ups_hz.empty()) return;
  const Trace& head = signals[verdict.roots.front()];
  row.drift_hz_s += course.path->at(head.time_s).drift_hz_s - head.drift_hz_s;
  row.start_frequency_hz = row.frequency_hz - row.drift_hz_s * row.time_s;
}

// Returns its C/N0.
double add_findings(const Signals& signals, const Verdict& verdict, io::Candidate& row) {
  for (const std::uint32_t root : signals.roots(verdict.head)) {
    const Findings& found = signals.findings(root);
    if (!signals.pointings().is_off(signals[root].pointing))
      row.beams = std::max(row.beams, static_cast<std::int32_t>(found.beams.size() + 1));
    if (found.lines <= row.lines) continue;
    row.lines = found.lines;
    row.spacing_hz = found.spacing_hz;
    if (row.kind == io::Kind::carrier) row.period_s = found.period_s;
  }
  const Trace& head = signals[verdict.roots.front()];
  const Findings& found = signals.findings(verdict.roots.front());
  row.coherent_ratio = found.coherent_ratio;
  const double sag_hz = std::abs(row.curvature_hz_s2) * std::pow(head.duration_s, 2) / 8;
  if (std::isnan(row.curvature_hz_s2)) row.curvature_hz_s2 = found.curvature_hz_s2;
  // The search has measured a more curved tone than the second look can.
  const bool was_fitted = std::isfinite(found.cn0_hz) && row.kind == head.kind &&
                          !(sag_hz > most_sag_bins * head.bin_hz);
  return was_fitted ? found.cn0_hz : cn0_hz_of(row, signals.pointings().input(head.pointing));
}

}  // namespace

void hand_over_candidates(const Signals& signals, const Verdicts& verdicts, const RowStore& rows,
                          bool knows_trials, const TakeCandidates& take) {
  constexpr std::size_t at_a_time = 1 << 14, fetched_together = 64;
  const std::vector<io::InputRecord>& inputs = signals.pointings().record().inputs;
  const std::vector<Label> labels(inputs.begin(), inputs.end());
  const std::vector<std::uint32_t> order = ranked(signals, verdicts, knows_trials);
  const std::vector<Extent> extents = extents_of(signals);
  // Returns its C/N0.
  const auto describe = [&](std::size_t place, io::Candidate& row) {
    const Verdict verdict = verdicts.of(order[place]).value();
    row = {};
    rows.fetch(signals[shown_row(signals, verdict)].row, row);
    row.rank = static_cast<std::int64_t>(place + 1);
    add_label(labels[row.input], row);
    row.flags = verdict.flags;
    row.reason = verdicts.reason(verdict);
    row.on_scans = verdict.on_scans;
    row.off_scans = verdicts.off_scans(verdict);
    row.significance = verdict.significance;
    row.false_alarms = knows_trials ? std::pow(10.0, -row.significance) : io::not_applicable;
    row.false_events = false_events_of(verdicts, verdict, knows_trials);
    if (io::traits_of(row.kind).is_tone) row.snr = io::snr_of(row, inputs[row.input]);
    fit_course(signals, verdict, row);
    const double cn0_hz = add_findings(signals, verdict, row);
    const Extent& extent = extents[verdict.head];
    row.detections = extent.detections;
    if (row.detections > 1)
      row.duration_s = std::max<double>(row.duration_s, extent.end_s - extent.start_s);
    return cn0_hz;
  };
  struct Batch {
    std::vector<io::Candidate> rows;
    std::vector<double> cn0_hz;
  } ready, next;
  const auto fill_next = [&](std::size_t first) {
    const std::size_t count = std::min(at_a_time, order.size() - first);
    next.rows.resize(count);
    next.cn0_hz.resize(count);
    const std::size_t groups = (count + fetched_together - 1) / fetched_together;
    tracks::for_each(groups, 16, {}, [&](std::size_t group) {
      const std::size_t begin = group * fetched_together;
      const std::size_t end = std::min(begin + fetched_together, count);
      // Ranks are scattered over all the memory, so these waits are made to overlap.
      for (std::size_t index = begin; index < end; ++index) {
        rows.prefetch(signals[order[first + index]].row);
        __builtin_prefetch(&extents[order[first + index]]);
      }
      for (std::size_t index = begin; index < end; ++index)
        next.cn0_hz[index] = describe(first + index, next.rows[index]);
    });
  };
  fill_next(0);
  for (std::size_t done = 0; done < order.size();) {
    std::swap(ready, next);
    done += ready.rows.size();
    tbb::task_group filling;  // while this batch is written
    if (done < order.size()) filling.run([&] { fill_next(done); });
    if (signals.poll()) signals.poll()();
    take(ready.rows, ready.cn0_hz);
    filling.wait();
  }
}

void hand_over_off_lines(const Signals& signals, const RowStore& rows,
                         const std::function<void(const io::Candidate&)>& take) {
  const Pointings& pointings = signals.pointings();
  const std::vector<Label> labels(pointings.record().inputs.begin(),
                                  pointings.record().inputs.end());
  const auto is_off = [&](std::uint32_t root) { return pointings.is_off(signals[root].pointing); };
  for (const std::uint32_t head : signals.by_rank()) {
    if (!signals.is_head(head) || !signals[head].is_line() || !is_off(head)) continue;
    const Verdict whole{.head = head, .roots = signals.roots(head)};
    io::Candidate row;
    row.significance = significance_of(signals, whole.roots);
    row.false_alarms = std::pow(10.0, -row.significance);
    if (!std::ranges::all_of(whole.roots, is_off) || !row.stands_out()) continue;
    rows.fetch(signals[head].row, row);
    add_label(labels[row.input], row);
    fit_course(signals, whole, row);
    add_findings(signals, whole, row);
    row.flags = signals.flags(whole.roots);
    row.on_scans = 0;
    row.off_scans = static_cast<double>(signals.scans_showing(whole.roots).size());
    const std::uint32_t own = signals[head].pointing;
    std::vector<std::uint32_t> lit = signals.findings(head).seen_in;
    for (const std::uint32_t root : whole.roots) {
      lit.push_back(signals[root].pointing);
      row.duration_s = std::max(row.duration_s, signals[root].end_s() - signals[head].start_s());
      row.duration_s = std::max(row.duration_s, signals[head].end_s() - signals[root].start_s());
    }
    if (std::ranges::any_of(lit, [&](auto other) { return !pointings.same_target(own, other); }))
      row.flags.insert(io::Flag::off_source);
    take(row);
  }
}

}  // namespace multibeam::sift
