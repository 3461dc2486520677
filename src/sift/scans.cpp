#include "src/sift/scans.h"

#include <algorithm>
#include <cmath>
#include <map>
#include <numbers>

#include "src/sift/event_index.h"
#include "src/sift/likeness.h"
#include "src/tracks/constants.h"

namespace multibeam::sift {
namespace {

using tracks::longest_parabola_s;
using tracks::Miss;
using tracks::Path;

constexpr std::size_t most_leaves = 128;  // of the index, for one lead; the strongest come first
constexpr double widest_gate_errors = 5;

bool is_dormant(const Lead& lead) { return lead.is_absorbed() || !lead.path; }

// The line that the lead's path meets best, of those that `suits` lets through. The lines that are
// at least as strong are its rivals.
template <class Suits>
const Event* best_match(const Lead& lead, const EventIndex& lines, const Feeds& feeds,
                        const Suits& suits) {
  if (!lead.path) return nullptr;
  const Path& path = *lead.path;
  const Event& head = lead.head;
  const tracks::Sighting near = path.at(head.time_s);
  const tracks::Sighting far = path.at(head.time_s + longest_parabola_s);
  const Corridor reach{
      .start_s = head.time_s - longest_parabola_s,
      .end_s = head.time_s + longest_parabola_s,
      .time_s = head.time_s,
      .frequency_hz = near.frequency_hz,
      .drift_hz_s = near.drift_hz_s,
      .half_width_hz = widest_gate_errors * head.bandwidth_hz,
      .widening_hz_s = widest_gate_errors * far.frequency_error_hz / longest_parabola_s +
                       std::abs(path.curvature_hz_s2()) * longest_parabola_s / 2};
  const Event* best = nullptr;
  double narrowest_hz = HUGE_VAL;
  lines.search(reach, no_event, most_leaves, [&](std::uint32_t position) {
    const Event& line = lines[position];
    if (lead.is_seen_at(line)) return;
    const Miss miss = path.miss(sighting_of(line));
    if (miss.width_hz < narrowest_hz &&
        miss.is_match(std::max(line.rank, 1U), feeds.band_hz(line.feed)) && suits(line)) {
      narrowest_hz = miss.width_hz;
      best = &line;
    }
  });
  return best;
}

// A tone that a brief recording, or the end of one, caught for only a moment.
bool is_glimpse_of(const Event& line, const Event& spike) {
  const double expected = excess_seen_by(line, spike);
  return std::max<double>(expected, spike.excess) <
         tracks::most_fading * std::min<double>(expected, spike.excess);
}

// The lasting lines and the bursts. Event::row becomes the lead's position.
std::vector<Event> lines_of(std::span<const Lead> leads) {
  std::vector<Event> lines;
  for (std::uint32_t lead = 0; lead < leads.size(); ++lead) {
    const Event& head = leads[lead].head;
    if (leads[lead].is_absorbed()) continue;
    if (is_spike(head) && head.significant()) lines.emplace_back(head).row = lead;
    for (const Event& line : leads[lead].lasting) lines.emplace_back(line).row = lead;
  }
  return lines;
}

bool point_apart(const Event& a, const Event& b, const Feeds& feeds) {
  return feeds.input_index(a.feed) != feeds.input_index(b.feed) &&
         feeds.point_apart(a.feed, b.feed,
                           std::abs(a.time_s - b.time_s) + (a.duration_s + b.duration_s) / 2);
}

bool can_absorb(const Lead& lead, const Lead& other) {
  if (!lead.path || other.is_absorbed()) return false;
  Path path = *lead.path;
  return std::ranges::all_of(other.lasting, [&](const Event& line) {
    return !lead.is_seen_at(line) && path.add(sighting_of(line)).is_within_errors();
  });
}

// Two lines as if they were seen at one time. `extra_error_hz` allows for what that leaves out.
Miss miss_between(tracks::Sighting a, tracks::Sighting b, double extra_error_hz) {
  a.time_s = b.time_s = 0;
  b.frequency_error_hz = std::hypot(b.frequency_error_hz, extra_error_hz);
  return Path{a, 0}.miss(b);
}

// Calls visit(value) for a bounded number of neighbours on each side.
template <class Value, class Visit>
void for_neighbours(const std::multimap<double, Value>& sorted, double key, const Visit& visit) {
  constexpr int on_each_side = 16;
  auto next = sorted.lower_bound(key);
  int left = on_each_side;
  for (; left < 2 * on_each_side && next != sorted.begin(); ++left) --next;
  for (; left > 0 && next != sorted.end(); --left) visit((next++)->second);
}

}  // namespace

void follow_through_scans(std::span<Lead> leads, std::vector<Event> off, const Feeds& feeds,
                          const Workers& workers) {
  const EventIndex on_lines{lines_of(leads), workers};
  const EventIndex off_lines{std::move(off), workers};
  for (std::size_t position = 0; position < leads.size(); ++position) {
    Lead& lead = leads[position];
    if (is_dormant(lead)) continue;
    if (workers.poll) workers.poll();
    const auto continues = [&](const Event& line) {
      return line.row > position && feeds.same_target(lead.head.feed, line.feed) &&
             can_absorb(lead, leads[line.row]) &&
             (!is_spike(line) || is_glimpse_of(lead.head, line));
    };
    while (const Event* next = best_match(lead, on_lines, feeds, continues)) {
      lead.absorb(leads[next->row], feeds);
    }
    const auto elsewhere = [&](const Event& line) {
      return is_carrier(line) && point_apart(lead.head, line, feeds);
    };
    if (best_match(lead, off_lines, feeds, [](const Event&) { return true; }) != nullptr ||
        best_match(lead, on_lines, feeds, elsewhere) != nullptr) {
      lead.row.flags.insert(io::Flag::off_source);
    }
  }
}

void join_nights(std::span<Lead> leads, const Feeds& feeds) {
  constexpr double orbital_speed = 1e-4;  // of the Earth, over that of light
  constexpr double frame_error = 1e-10;   // 0.03 m/s
  std::multimap<double, std::size_t> sorted;
  for (std::size_t lead = 0; lead < leads.size(); ++lead) {
    const double frequency_hz = leads[lead].row.barycentric_frequency_hz;
    if (!is_dormant(leads[lead]) && std::isfinite(frequency_hz)) sorted.emplace(frequency_hz, lead);
  }
  const auto in_frame = [](const Lead& lead) {
    tracks::Sighting sighting = sighting_of(lead.head);
    sighting.frequency_hz = lead.row.barycentric_frequency_hz;
    sighting.drift_hz_s = lead.row.barycentric_drift_hz_s;
    return sighting;
  };
  for (std::size_t position = 0; position < leads.size(); ++position) {
    Lead& lead = leads[position];
    const double frequency_hz = lead.row.barycentric_frequency_hz;
    if (is_dormant(lead) || !std::isfinite(frequency_hz)) continue;
    for_neighbours(sorted, frequency_hz, [&](std::size_t weaker) {
      Lead& other = leads[weaker];
      if (weaker <= position || other.is_absorbed() || lead.is_seen_at(other.head) ||
          !feeds.same_target(lead.head.feed, other.head.feed)) {
        return;
      }
      const double apart_rad =
          feeds.separation_deg(lead.head.feed, other.head.feed) * std::numbers::pi / 180;
      const double error_hz = frequency_hz * (frame_error + orbital_speed * apart_rad);
      if (miss_between(in_frame(lead), in_frame(other), error_hz)
              .is_match(static_cast<double>(weaker), feeds.band_hz(other.head.feed))) {
        // At some hour of some night, a steady transmitter shows no drift.
        if (!other.row.flags.contains(io::Flag::zero_drift))
          lead.row.flags.erase(io::Flag::zero_drift);
        lead.absorb(other, feeds);
      }
    });
  }
}

void flag_returning(std::span<Lead> leads, std::span<const Event> off, const Feeds& feeds) {
  std::vector<Event> lines = lines_of(leads);
  std::erase_if(lines, is_spike);
  lines.insert(lines.end(), off.begin(), off.end());
  std::ranges::stable_sort(lines, std::greater{}, &Event::significance);
  std::multimap<double, Event> sorted;
  for (std::uint32_t rank = 0; const Event& line : lines) {
    sorted.emplace(line.frequency_hz, line)->second.rank = rank++;
  }
  for (Lead& lead : leads) {
    if (is_dormant(lead)) continue;
    const Event& head = lead.head;
    for_neighbours(sorted, head.frequency_hz, [&](const Event& line) {
      // Within a cadence, a line that drifts is followed along its path.
      const bool elsewhere = feeds.input(line.feed).off_source
                                 ? std::abs(line.time_s - head.time_s) > longest_parabola_s
                                 : point_apart(head, line, feeds);
      // Each may have been caught at any moment of its sweep.
      const double error_hz = (sweep_hz(head) + sweep_hz(line)) / 4;
      if (elsewhere &&
          miss_between(sighting_of(head), sighting_of(line), error_hz).is_within_errors() &&
          Miss{.width_hz = 2 * std::max<double>(std::abs(line.frequency_hz - head.frequency_hz),
                                                wider_hz(head, line))}
              .is_match(line.rank + 1, feeds.band_hz(line.feed))) {
        lead.row.flags.insert(io::Flag::off_source);
      }
    });
  }
}

}  // namespace multibeam::sift
