#include "src/sift/lead.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "src/tracks/constants.h"

namespace multibeam::sift {
namespace {

double curvature_error_hz_s2(const Trace& line, const io::InputRecord& input) {
  // A filterbank's row is as wide as its drift smears it, but is placed to about a channel.
  const double bin_hz =
      input.filterbank ? std::abs(input.filterbank->channel_step_hz) : line.bin_hz;
  return std::min(8 * tracks::usual_sag_bins * bin_hz / std::pow(line.duration_s, 2),
                  tracks::steepest_curvature_hz_s2);
}

// -log10 of the chance that noise adds a detection as strong, where the first one leads to.
double evidence_of(const Trace& later, const Trace& first, double band_hz) {
  const double gate_hz =
      2 * (std::max(first.half_width_hz(), later.half_width_hz()) +
           2 * std::min(first.sighting().drift_error_hz_s, later.sighting().drift_error_hz_s) *
               std::min(std::abs(later.time_s - first.time_s), tracks::longest_parabola_s));
  return std::max(later.significance + std::log10(std::max(band_hz / gate_hz, 1.0)), 0.0);
}

}  // namespace

Lead::Lead(io::Candidate strongest_row, const Trace& strongest, const Pointings& pointings)
    : row{std::move(strongest_row)},
      head{strongest},
      start_s{head.start_s()},
      end_s{head.end_s()},
      scans{head},
      lit_pointings{head.pointing} {
  row.on_scans = 1;
  if (!head.is_lasting()) return;
  path.emplace(head.sighting(), curvature_error_hz_s2(head, pointings.input(head.pointing)));
  lasting = {head};
}

void Lead::add(const Trace& trace, const Pointings& pointings) {
  constexpr std::size_t most_on_a_path = 64;
  start_s = std::min(start_s, trace.start_s());
  end_s = std::max(end_s, trace.end_s());
  if (std::ranges::count(lit_pointings, trace.pointing) == 0) {
    lit_pointings.push_back(trace.pointing);
    if (!is_in_scan(pointings.start_s(trace.pointing), pointings)) {
      scans.push_back(trace);
      ++row.on_scans;
      row.significance += evidence_of(trace, head, pointings.band_hz(trace.pointing));
    }
  }
  if (path && trace.is_lasting() && lasting.size() < most_on_a_path &&
      std::abs(trace.time_s - head.time_s) <= tracks::longest_parabola_s && !is_seen_at(trace) &&
      path->miss(trace.sighting()).is_within_errors()) {
    path->add(trace.sighting());
    lasting.push_back(trace);
    row.curvature_hz_s2 = path->curvature_hz_s2();
  }
}

void Lead::absorb(Lead& other, const Pointings& pointings) {
  for (const Trace& trace : other.scans) add(trace, pointings);
  for (const Trace& trace : other.lasting) add(trace, pointings);
  lit_pointings.insert(lit_pointings.end(), other.lit_pointings.begin(), other.lit_pointings.end());
  start_s = std::min(start_s, other.start_s);
  end_s = std::max(end_s, other.end_s);
  row.beams = std::max(row.beams, other.row.beams);
  row.detections += std::exchange(other.row.detections, 0);
  for (const io::Flag flag : {io::Flag::multibeam, io::Flag::off_source}) {
    if (other.row.flags.contains(flag)) row.flags.insert(flag);
  }
}

bool Lead::is_seen_at(const Trace& trace) const {
  return std::ranges::any_of(lasting, [&](const Trace& own) {
    return std::abs(own.time_s - trace.time_s) < std::max(own.duration_s, trace.duration_s) / 2;
  });
}

bool Lead::is_in_scan(double scan_start_s, const Pointings& pointings) const {
  return std::ranges::any_of(
      scans, [&](const Trace& trace) { return pointings.start_s(trace.pointing) == scan_start_s; });
}

}  // namespace multibeam::sift
