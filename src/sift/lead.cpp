#include "src/sift/lead.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "src/sift/likeness.h"
#include "src/tracks/constants.h"

namespace multibeam::sift {
namespace {

double curvature_error_hz_s2(const Event& line, const io::InputRecord& input) {
  // A filterbank's row is as wide as its drift smears it, but is placed to about a channel.
  const double bin_hz =
      input.filterbank ? std::abs(input.filterbank->channel_step_hz) : line.bandwidth_hz;
  return std::min(8 * tracks::usual_sag_bins * bin_hz / std::pow(line.duration_s, 2),
                  tracks::steepest_curvature_hz_s2);
}

// -log10 of the chance that noise adds a detection as strong, where the first one leads to.
double evidence_of(const Event& later, const Event& first, double band_hz) {
  const double gate_hz =
      2 * (main_lobe_bins * wider_hz(first, later) +
           std::min(first.drift_error_hz_s, later.drift_error_hz_s) *
               std::min(std::abs(later.time_s - first.time_s), tracks::longest_parabola_s));
  return std::max(later.significance + std::log10(std::max(band_hz / gate_hz, 1.0)), 0.0);
}

}  // namespace

tracks::Sighting sighting_of(const Event& event) {
  return {event.time_s, event.frequency_hz, event.drift_hz_s, event.bandwidth_hz / 2,
          event.drift_error_hz_s / 2};
}

bool is_lasting(const Event& event) { return is_carrier(event) && !is_fleeting(event); }

Lead::Lead(io::Candidate strongest_row, const Event& strongest, const Feeds& feeds)
    : row{std::move(strongest_row)},
      head{strongest},
      start_s{head.start_s()},
      end_s{head.end_s()},
      scans{head},
      lit_feeds{head.feed} {
  row.on_scans = 1;
  if (!is_lasting(head)) return;
  path.emplace(sighting_of(head), curvature_error_hz_s2(head, feeds.input(head.feed)));
  lasting = {head};
}

void Lead::add(const Event& event, const Feeds& feeds) {
  constexpr std::size_t most_on_a_path = 64;
  start_s = std::min(start_s, event.start_s());
  end_s = std::max(end_s, event.end_s());
  if (std::ranges::count(lit_feeds, event.feed) == 0) {
    lit_feeds.push_back(event.feed);
    if (!is_in_scan(feeds.start_s(event.feed), feeds)) {
      scans.push_back(event);
      ++row.on_scans;
      row.significance += evidence_of(event, head, feeds.band_hz(event.feed));
    }
  }
  if (path && is_lasting(event) && lasting.size() < most_on_a_path &&
      std::abs(event.time_s - head.time_s) <= tracks::longest_parabola_s && !is_seen_at(event) &&
      path->miss(sighting_of(event)).is_within_errors()) {
    path->add(sighting_of(event));
    lasting.push_back(event);
    row.curvature_hz_s2 = path->curvature_hz_s2();
  }
}

void Lead::absorb(Lead& other, const Feeds& feeds) {
  for (const Event& event : other.scans) add(event, feeds);
  for (const Event& event : other.lasting) add(event, feeds);
  lit_feeds.insert(lit_feeds.end(), other.lit_feeds.begin(), other.lit_feeds.end());
  start_s = std::min(start_s, other.start_s);
  end_s = std::max(end_s, other.end_s);
  row.beams = std::max(row.beams, other.row.beams);
  row.detections += std::exchange(other.row.detections, 0);
  for (const io::Flag flag : {io::Flag::multibeam, io::Flag::off_source}) {
    if (other.row.flags.contains(flag)) row.flags.insert(flag);
  }
}

bool Lead::is_seen_at(const Event& event) const {
  return std::ranges::any_of(lasting, [&](const Event& own) {
    return std::abs(own.time_s - event.time_s) < std::max(own.duration_s, event.duration_s) / 2;
  });
}

bool Lead::is_in_scan(double scan_start_s, const Feeds& feeds) const {
  return std::ranges::any_of(
      scans, [&](const Event& event) { return feeds.start_s(event.feed) == scan_start_s; });
}

}  // namespace multibeam::sift
