#include "src/sift/groups.h"

#include <algorithm>
#include <array>
#include <map>
#include <mutex>

#include "src/sift/likeness.h"
#include "src/sift/loans.h"
#include "src/sift/recurrences.h"
#include "src/sift/relations.h"

namespace multibeam::sift {
namespace {

// Two steady tones, which the tracks that cross them both do not make one.
bool run_side_by_side(const Event& a, const Event& b) {
  return sweeps_steadily(a) && sweeps_steadily(b) && drifts_agree(a, b) &&
         std::abs(a.frequency_hz - b.frequency_at(a.time_s)) > 3 * main_lobe_bins * wider_hz(a, b);
}

}  // namespace

Groups::Groups(const EventIndex& events, const Feeds& feeds, const Workers& workers)
    : events_{events},
      parent_(events.size(), no_event),
      leader_(events.size()),
      heads_kind_(events.size()),
      owes_much_(events.size()) {
  for (std::uint32_t event = 0; event < events.size(); ++event) {
    carriers_ += may_borrow(events[event]) ? 1 : 0;
  }
  explain(workers);
  join_borrowers(workers);
  join_tangles(workers);
  join_sidebands();
  join_ripples();
  link(feeds, workers);
  for (std::uint32_t event = 0; event < events.size(); ++event) leader_[event] = find(event);
}

bool Groups::speaks_for_group(std::uint32_t event) const {
  const Event& head = events_[leader_[event]];
  const bool only_crosses =
      is_steady(head) && is_doubtful(events_[event]) && !drifts_agree(head, events_[event]);
  return is_root(event) && !only_crosses;
}

std::size_t Groups::effort_for(const Event& carrier) const {
  return EventIndex::effort(2 * carriers_, carrier.rank);
}

// A tone that goes straight on in other blocks is a signal of its own, whatever it crosses in this
// one.
bool Groups::runs_on(std::uint32_t carrier) const {
  const Event& event = events_[carrier];
  if (is_fleeting(event)) return false;
  bool found = false;
  events_.search(sequel_corridor(event), no_event, effort_for(event),
                 [&](std::uint32_t other) { found |= runs_straight_into(event, events_[other]); });
  return found;
}

bool Groups::is_lit_by_a_line(std::uint32_t fold) const {
  const Event& event = events_[fold];
  std::uint32_t below_rank = event.rank;
  bool found = false;
  events_.search(surroundings(event), below_rank, EventIndex::effort(events_.size(), event.rank),
                 [&](std::uint32_t other) {
                   if (events_[other].feed != event.feed || !lights_up(events_[other], event))
                     return;
                   found = true;
                   below_rank = 0;
                 });
  return found;
}

void Groups::explain(const Workers& workers) {
  // A straight track that only touches a wandering or pulsed signal owes its power to a few bright
  // spectra. It does not describe that signal, so it explains nothing. Nor does a fold that only
  // crosses a line.
  std::vector<char> only_touches(events_.size());
  workers.for_each(events_.size(), 1024, [&](std::size_t position) {
    const Event& event = events_[position];
    if (has_few_periods(event)) only_touches[position] = is_lit_by_a_line(position) ? 1 : 0;
    if (!may_borrow(event)) return;
    double all = 0;
    double bright = 0;
    for (const Loan& loan : loans_to(events_, event, effort_for(event))) {
      all += loan.power;
      if (is_spike(events_[loan.lender]) && loan.power > 3 * event.excess) bright += loan.power;
    }
    owes_much_[position] = all >= telling_debt(event) ? 1 : 0;
    only_touches[position] = (is_fleeting(event) ? all : bright) >= telling_debt(event) ? 1 : 0;
  });
  workers.for_each(events_.size(), 1024, [&](std::size_t position) {
    const Event& event = events_[position];
    std::uint32_t below_rank = event.rank;
    events_.search(surroundings(event), below_rank, EventIndex::effort(events_.size(), event.rank),
                   [&](std::uint32_t other) {
                     if (events_[other].feed != event.feed || only_touches[other] != 0 ||
                         !explains(events_[other], event))
                       return;
                     parent_[position] = other;
                     below_rank = events_[other].rank;
                   });
  });
  std::vector<io::KindSet> kinds(events_.size());
  for (const std::uint32_t event : events_.by_rank()) {
    const std::uint32_t root = leader_[event] = is_root(event) ? event : leader_[parent_[event]];
    roots_ += is_root(event) ? 1 : 0;
    heads_kind_[event] = !kinds[root].contains(events_[event].kind);
    kinds[root].insert(events_[event].kind);
  }
}

void Groups::join_borrowers(const Workers& workers) {
  std::vector<std::pair<std::uint32_t, std::uint32_t>> pairs;
  std::mutex pairs_mutex;
  workers.for_each(events_.size(), 1024, [&](std::size_t position) {
    if (!is_root(position) || owes_much_[position] == 0) return;
    const Event& event = events_[position];
    std::vector<Loan> loans = loans_to(events_, event, effort_for(event));
    // A line that merely passes by may have claimed a spike, or lend a little. It must stay apart.
    std::erase_if(loans, [&](const Loan& loan) {
      const Event& lender = events_[loan.lender];
      const Event& owner = events_[leader_[loan.lender]];
      if (!is_spike(lender)) return !is_fleeting(event) && loan.power < 0.05 * summed_power(event);
      return leader_[loan.lender] == position ||
             (may_borrow(owner) && is_far_fainter(owner, lender)) ||
             (is_steady(event) && is_carrier(owner) && !drifts_agree(owner, event));
    });
    double borrowed = 0;
    for (const Loan& loan : loans) borrowed += loan.power;
    if (loans.empty() || borrowed < telling_debt(event) || runs_on(position)) return;
    const std::scoped_lock lock{pairs_mutex};
    for (const std::uint32_t owner : owners_among(events_, event, loans)) {
      pairs.emplace_back(position, owner);
    }
  });
  std::ranges::sort(pairs);
  for (const auto& [carrier, lender] : pairs) {
    if (!run_side_by_side(events_[find(carrier)], events_[find(lender)])) unite(carrier, lender);
  }
}

// A wandering or pulsed line that is too faint for many spikes shows as a tangle of straight
// tracks.
void Groups::join_tangles(const Workers& workers) {
  constexpr int fewest_crossings = 3;
  std::vector<std::uint32_t> strongest(events_.size(), no_event);
  workers.for_each(events_.size(), 1024, [&](std::size_t position) {
    const Event& event = events_[position];
    if (!is_root(position) || !may_borrow(event)) return;
    int crossings = 0;
    std::uint32_t best = position;
    events_.search(surroundings(event), no_event, effort_for(event), [&](std::uint32_t other) {
      if (other == position || events_[other].feed != event.feed || !tangled(event, events_[other]))
        return;
      ++crossings;
      if (events_[other].rank < events_[best].rank) best = other;
    });
    // A tone that only passes through must not take the tangle with it, unless it has no drift:
    // then this is its comb.
    if (crossings >= fewest_crossings && !runs_on(position) &&
        (has_no_drift(events_[best]) || !runs_on(best)))
      strongest[position] = best;
  });
  for (std::uint32_t event = 0; event < events_.size(); ++event) {
    if (strongest[event] != no_event &&
        !run_side_by_side(events_[find(event)], events_[find(strongest[event])])) {
      unite(event, strongest[event]);
    }
  }
}

// A modulated line leaves a comb of faint ones that all drift as it does. A few prove nothing.
void Groups::join_sidebands() {
  constexpr std::size_t fewest_teeth = 24;
  constexpr int most_lines = 10'000;
  int lines = 0;
  for (const std::uint32_t position : events_.by_rank()) {
    const Event& line = events_[position];
    if (!line.removed || !is_root(position)) continue;
    if (++lines > most_lines) break;
    std::vector<std::uint32_t> teeth;
    events_.search(sideband_corridor(line), no_event, EventIndex::effort(most_lines, line.rank),
                   [&](std::uint32_t other) {
                     if (events_[other].feed == line.feed && leader_[other] == other &&
                         could_be_sideband(line, events_[other])) {
                       teeth.push_back(other);
                     }
                   });
    if (teeth.size() < fewest_teeth) continue;
    for (const std::uint32_t tooth : teeth) unite(position, tooth);
  }
}

// An echo has one delay. Lines that the search left in correlate at dozens.
void Groups::join_ripples() {
  constexpr std::size_t fewest_delays = 24;
  constexpr double spectra_together = 16;
  std::map<std::pair<std::uint32_t, double>, std::vector<std::uint32_t>> stretches;
  for (const std::uint32_t position : events_.by_rank()) {
    const Event& event = events_[position];
    if (!event.significant()) break;
    if (!is_echo(event) || !is_root(position)) continue;
    stretches[{event.feed, std::floor(event.time_s / (spectra_together * event.duration_s))}]
        .push_back(position);
  }
  for (const auto& [stretch, echoes] : stretches) {
    if (echoes.size() < fewest_delays) continue;
    const std::uint32_t ordinary = echoes[fewest_delays - 1];
    for (const std::uint32_t echo : echoes) {
      if (events_[echo].excess <= 5 * events_[ordinary].excess) unite(echo, ordinary);
    }
  }
}

// The spikes of a wandering line form a trail, though a carrier may have claimed a part of it. A
// faint tone that claimed one was only passing.
bool Groups::carries_on_trail(const Event& spike, std::uint32_t claimed) const {
  const Event& next = events_[claimed];
  const Event& owner = events_[parent_[claimed]];
  return is_spike(spike) && is_spike(next) && is_carrier(owner) && !owner.removed &&
         !is_far_fainter(owner, next) &&
         std::abs(next.time_s - spike.time_s) <= spike.duration_s + next.duration_s;
}

// A root takes only its best sequel on each side, so that neighbouring tones stay apart.
void Groups::link(const Feeds& feeds, const Workers& workers) {
  std::vector<std::array<std::uint32_t, 2>> sequels(events_.size(), {no_event, no_event});
  workers.for_each(events_.size(), 1024, [&](std::size_t position) {
    if (!is_root(position)) return;
    const Event& event = events_[position];
    std::array least{HUGE_VAL, HUGE_VAL};
    events_.search(
        sequel_corridor(event), no_event, EventIndex::effort(roots_, event.rank),
        [&](std::uint32_t other) {
          if (other == position || !(is_root(other) || carries_on_trail(event, other))) return;
          const Event& next = events_[other];
          const std::optional<double> mismatch = sequel_mismatch(event, next);
          const bool after = next.time_s != event.time_s ? next.time_s > event.time_s
                                                         : next.frequency_hz > event.frequency_hz;
          const std::size_t side = after ? 1 : 0;
          if (mismatch && *mismatch < least[side] && feeds.same_target(event.feed, next.feed)) {
            least[side] = *mismatch;
            sequels[position][side] = other;
          }
        });
  });
  for (std::uint32_t event = 0; event < events_.size(); ++event) {
    for (const std::uint32_t sequel : sequels[event]) {
      if (sequel != no_event) unite(event, sequel);
    }
  }
}

void Groups::unite(std::uint32_t a, std::uint32_t b) {
  a = find(a);
  b = find(b);
  leader_[a] = leader_[b] = events_[a].rank < events_[b].rank ? a : b;
}

std::uint32_t Groups::find(std::uint32_t event) {
  while (leader_[event] != event) event = leader_[event] = leader_[leader_[event]];
  return event;
}

}  // namespace multibeam::sift
