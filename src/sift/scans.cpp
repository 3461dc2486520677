#include "src/sift/scans.h"

#include <algorithm>
#include <cmath>
#include <map>
#include <numbers>
#include <set>

#include "src/tracks/index.h"

namespace multibeam::sift {
namespace {

using tracks::Index;
using tracks::longest_parabola_s;
using tracks::Miss;
using tracks::Path;

constexpr std::size_t most_leaves = 128;  // of the index, for one lead; the strongest come first

bool is_dormant(const Lead& lead) { return lead.is_absorbed() || !lead.path; }

// The line that the lead's path meets best, of those that `suits` lets through. The lines that are
// at least as strong are its rivals. They are shared among `scans`, where each has its own chance.
template <class Suits>
const Trace* best_match(const Lead& lead, const Index& lines, double scans,
                        const Pointings& pointings, const Suits& suits) {
  if (!lead.path) return nullptr;
  const double widest_gate_errors = std::sqrt(-2 * std::log(tracks::chance_of_missed_link));
  const Path& path = *lead.path;
  const Trace& head = lead.head;
  const tracks::Sighting near = path.at(head.time_s);
  const tracks::Sighting far = path.at(head.time_s + longest_parabola_s);
  const tracks::Corridor reach{
      .start_s = head.time_s - longest_parabola_s,
      .end_s = head.time_s + longest_parabola_s,
      .time_s = head.time_s,
      .frequency_hz = near.frequency_hz,
      .drift_hz_s = near.drift_hz_s,
      .half_width_hz = widest_gate_errors * head.bin_hz,
      .widening_hz_s = widest_gate_errors * far.frequency_error_hz / longest_parabola_s +
                       std::abs(path.curvature_hz_s2()) * longest_parabola_s / 2};
  const Trace* best = nullptr;
  double narrowest_hz = HUGE_VAL;
  lines.search(reach, most_leaves, [&](std::uint32_t position) {
    const Trace& line = lines[position];
    if (lead.is_seen_at(line)) return;
    tracks::Sighting seen = line.sighting();
    Miss miss = path.miss(seen);
    // Interference that drifts keeps to no parabola. It may have turned at any time in between.
    const double turn_hz_s = seen.drift_hz_s - path.at(seen.time_s).drift_hz_s;
    if (!miss.is_within_errors() && pointings.input(line.pointing).off_source &&
        std::abs(turn_hz_s) < std::abs(seen.drift_hz_s) && line.is_steady() == head.is_steady()) {
      seen.frequency_error_hz += std::abs(turn_hz_s * (seen.time_s - head.time_s)) / 2;
      miss = path.miss(seen);
    }
    if (miss.width_hz < narrowest_hz &&
        miss.is_match(std::max(line.rank / scans, 1.0), pointings.band_hz(line.pointing)) &&
        suits(line)) {
      narrowest_hz = miss.width_hz;
      best = &line;
    }
  });
  return best;
}

// A tone that a brief recording, or the end of one, caught for only a moment.
bool is_glimpse_of(const Trace& line, const Trace& spike) {
  return spike.excess <
         tracks::most_fading * line.excess * std::min(line.bin_hz / spike.bin_hz, 1.0F);
}

// The lasting lines and the bursts. Trace::row becomes the lead's position.
std::vector<Trace> lines_of(std::span<const Lead> leads) {
  std::vector<Trace> lines;
  for (std::uint32_t lead = 0; lead < leads.size(); ++lead) {
    const Trace& head = leads[lead].head;
    if (leads[lead].is_absorbed()) continue;
    if (head.is_spike() && head.is_significant()) lines.emplace_back(head).row = lead;
    for (const Trace& line : leads[lead].lasting) lines.emplace_back(line).row = lead;
  }
  return lines;
}

Index index_of(std::vector<Trace> lines) {
  std::ranges::stable_sort(lines, std::greater{}, &Trace::significance);
  Index index{std::move(lines)};
  for (std::uint32_t position = 0; position < index.size(); ++position) index.show(position);
  return index;
}

bool point_apart(const Trace& a, const Trace& b, const Pointings& pointings) {
  return pointings.input_index(a.pointing) != pointings.input_index(b.pointing) &&
         pointings.point_apart(a.pointing, b.pointing,
                               std::abs(a.time_s - b.time_s) + (a.duration_s + b.duration_s) / 2);
}

bool can_absorb(const Lead& lead, const Lead& other) {
  if (!lead.path || other.is_absorbed()) return false;
  Path path = *lead.path;
  return std::ranges::all_of(other.lasting, [&](const Trace& line) {
    return !lead.is_seen_at(line) && path.add(line.sighting()).is_within_errors();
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

void follow_through_scans(std::span<Lead> leads, std::vector<Trace> off, const Pointings& pointings,
                          const tracks::Poll& poll) {
  const Index on_lines = index_of(lines_of(leads));
  const Index off_lines = index_of(std::move(off));
  std::set<std::uint32_t> lit;
  for (const Lead& lead : leads) lit.insert(lead.lit_pointings.begin(), lead.lit_pointings.end());
  const auto on_scans = static_cast<double>(lit.size());
  for (std::size_t position = 0; position < leads.size(); ++position) {
    Lead& lead = leads[position];
    if (is_dormant(lead)) continue;
    if (poll) poll();
    const auto continues = [&](const Trace& line) {
      return line.row > position && pointings.same_target(lead.head.pointing, line.pointing) &&
             can_absorb(lead, leads[line.row]) &&
             (!line.is_spike() || is_glimpse_of(lead.head, line));
    };
    while (const Trace* next = best_match(lead, on_lines, on_scans, pointings, continues)) {
      lead.absorb(leads[next->row], pointings);
    }
    const auto elsewhere = [&](const Trace& line) {
      return line.is_carrier() && point_apart(lead.head, line, pointings);
    };
    if (best_match(lead, off_lines, 1, pointings, [](const Trace&) { return true; }) != nullptr ||
        best_match(lead, on_lines, 1, pointings, elsewhere) != nullptr) {
      lead.row.flags.insert(io::Flag::off_source);
    }
  }
}

void join_nights(std::span<Lead> leads, const Pointings& pointings) {
  constexpr double orbital_speed = 1e-4;  // of the Earth, over that of light
  constexpr double frame_error = 1e-10;   // 0.03 m/s
  std::multimap<double, std::size_t> sorted;
  for (std::size_t lead = 0; lead < leads.size(); ++lead) {
    const double frequency_hz = leads[lead].row.barycentric_frequency_hz;
    if (!is_dormant(leads[lead]) && std::isfinite(frequency_hz)) sorted.emplace(frequency_hz, lead);
  }
  const auto in_frame = [](const Lead& lead) {
    tracks::Sighting sighting = lead.head.sighting();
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
          !pointings.same_target(lead.head.pointing, other.head.pointing)) {
        return;
      }
      const double apart_rad = pointings.separation_deg(lead.head.pointing, other.head.pointing) *
                               std::numbers::pi / 180;
      const double error_hz = frequency_hz * (frame_error + orbital_speed * apart_rad);
      if (miss_between(in_frame(lead), in_frame(other), error_hz)
              .is_match(static_cast<double>(weaker), pointings.band_hz(other.head.pointing))) {
        // At some hour of some night, a steady transmitter shows no drift.
        if (!other.row.flags.contains(io::Flag::zero_drift))
          lead.row.flags.erase(io::Flag::zero_drift);
        lead.absorb(other, pointings);
      }
    });
  }
}

void flag_returning(std::span<Lead> leads, std::span<const Trace> off, const Pointings& pointings) {
  std::vector<Trace> lines = lines_of(leads);
  std::erase_if(lines, std::mem_fn(&Trace::is_spike));
  lines.insert(lines.end(), off.begin(), off.end());
  std::ranges::stable_sort(lines, std::greater{}, &Trace::significance);
  std::multimap<double, Trace> sorted;
  for (std::uint32_t rank = 0; const Trace& line : lines) {
    sorted.emplace(line.frequency_hz, line)->second.rank = rank++;
  }
  for (Lead& lead : leads) {
    if (is_dormant(lead)) continue;
    const Trace& head = lead.head;
    for_neighbours(sorted, head.frequency_hz, [&](const Trace& line) {
      // Within a cadence, a line that drifts is followed along its path.
      const bool elsewhere = pointings.input(line.pointing).off_source
                                 ? std::abs(line.time_s - head.time_s) > longest_parabola_s
                                 : point_apart(head, line, pointings);
      // Each may have been caught at any moment of its sweep.
      const double error_hz = (head.sweep_hz() + line.sweep_hz()) / 4;
      if (elsewhere &&
          miss_between(head.sighting(), line.sighting(), error_hz).is_within_errors() &&
          Miss{.width_hz = 2 * std::max<double>(std::abs(line.frequency_hz - head.frequency_hz),
                                                std::max(head.bin_hz, line.bin_hz))}
              .is_match(line.rank + 1, pointings.band_hz(line.pointing))) {
        lead.row.flags.insert(io::Flag::off_source);
      }
    });
  }
}

}  // namespace multibeam::sift
