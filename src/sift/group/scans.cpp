// Each pair of rows that may be one signal gives a link. The links are taken from the surest on,
// and a signal is in one place at a time. So a row that its own line explains is no evidence for
// another.
#include <tbb/concurrent_vector.h>
#include <tbb/parallel_sort.h>

#include <algorithm>
#include <cmath>
#include <map>
#include <tuple>

#include "src/sift/course.h"
#include "src/sift/group/line_lists.h"
#include "src/sift/group/steps.h"
#include "src/tracks/sameness.h"

namespace multibeam::sift {
namespace {

using tracks::longest_parabola_s;

// The surest first.
enum class Likeness : std::uint8_t {
  on_track,  // where the drift leads
  in_place,  // as a line is that swings or pulses, or a brief row that has no drift to go by
  nearby     // as a line is that hops or wanders
};

struct Link {
  std::uint32_t from = 0, to = 0;
  Likeness likeness = Likeness::nearby;
  double cost = 0;  // for a line, the chance that an unrelated one fits as well; else its distance
  double width_hz = 0;  // in which that line would have to lie
};

using Links = tbb::concurrent_vector<Link>;

// A tone that a brief recording, or the end of one, caught for only a moment.
bool is_glimpse_of(const Trace& line, const Trace& spike) {
  return spike.is_spike() && spike.is_significant() &&
         spike.excess <
             tracks::most_fading * line.excess * std::min(line.bin_hz / spike.bin_hz, 1.0F);
}

double drift_change_errors(const Trace& line, const Trace& other) {
  return std::abs(other.drift_hz_s - line.drift_hz_s) /
         std::hypot(line.sighting().drift_error_hz_s, other.sighting().drift_error_hz_s);
}

double drifted_hz(const Trace& line, const Trace& other) {
  return (line.drift_hz_s + other.drift_hz_s) / 2 * (other.time_s - line.time_s);
}

// One begins where the other ended a moment before, as a line does whose drift wanders. Such
// a line seldom comes to rest, while lines that never move are common.
bool ends_meet(const Trace& line, const Trace& other) {
  if (line.sweep_hz() < line.bin_hz || other.sweep_hz() < other.bin_hz) return false;
  const double apart_s = std::abs(other.time_s - line.time_s);
  const double turn_hz = std::abs(other.drift_hz_s - line.drift_hz_s) * apart_s / 4;
  return apart_s < line.duration_s + other.duration_s &&
         std::abs(other.frequency_hz - line.frequency_hz - drifted_hz(line, other)) <=
             turn_hz + line.bin_hz + other.bin_hz;
}

// Two lines that are straight cannot have turned far between their scans.
bool could_turn_to(const Trace& line, const Trace& other) {
  const double turn_hz_s = std::max(unnoticed_curvature_hz_s2(line.bin_hz, line.duration_s),
                                    unnoticed_curvature_hz_s2(other.bin_hz, other.duration_s)) *
                           std::abs(other.time_s - line.time_s);
  return !line.is_steady() || !other.is_steady() || ends_meet(line, other) ||
         drift_change_errors(line, other) <= tracks::gate_errors ||
         std::abs(other.drift_hz_s - line.drift_hz_s) <= tracks::gate_errors * turn_hz_s;
}

bool could_hop_to(const Trace& line, const Trace& other, const Pointings& pointings) {
  const auto [fainter, brighter] =
      std::minmax({line.excess * line.bin_hz, other.excess * other.bin_hz});
  return line.is_significant() && other.is_significant() &&
         tracks::are_alike_in_width(line, other) && could_turn_to(line, other) &&
         pointings.visit(line.pointing) != pointings.visit(other.pointing) &&
         fainter > tracks::strongest_sidelobe * brighter;
}

// Its oscillator may have gone on drifting, or have been set back.
double hop_hz(const Trace& line, const Trace& other) {
  const double step_hz = other.frequency_hz - line.frequency_hz;
  return std::min(std::abs(step_hz), std::abs(step_hz - drifted_hz(line, other)));
}

class LinkFinder {
 public:
  LinkFinder(Signals& signals, const LineLists& lines, std::uint32_t head)
      : signals_{signals}, pointings_{signals.pointings()}, lines_{lines}, head_{head} {}

  void seek_from(std::uint32_t root) {
    const Trace& row = signals_[root];
    const bool has_other_visits = pointings_.scans().back().visit > 0;
    if (!has_other_visits && (!row.is_line() || signals_.is_in_depths(root))) return;
    const double hop_hz = has_other_visits && row.is_line() ? tracks::farthest_hop_hz : 0;
    const auto compare = [&](std::uint32_t other) { compare_rows(root, other); };
    tracks::Corridor ahead =
        row.is_line() ? corridor_of_parabolas(row) : tracks::corridor_ahead(row, reach_s(row));
    ahead.half_width_hz += hop_hz;
    const bool is_whole = signals_.search(root, ahead, compare);
    if (!has_other_visits) return;
    tracks::Corridor in_place =
        tracks::corridor_in_place(row, pointings_.has_off_scans() ? HUGE_VAL : longest_parabola_s);
    in_place.half_width_hz += hop_hz;
    if (pointings_.first_untimed() != nullptr) in_place.half_width_hz += row.sweep_hz();
    if (!signals_.search(root, in_place, compare) || !is_whole) signals_.leave_unchecked(root);
  }

  void hand_over(Links& links) const {
    for (const auto& [key, link] : best_) links.push_back(link);
  }

 private:
  // A brief row's drift says nothing of where it will be in another scan.
  static double reach_s(const Trace& row) {
    return row.is_carrier() || row.is_periodic() ? longest_parabola_s
                                                 : tracks::longest_gap_durations * row.duration_s;
  }

  [[nodiscard]] tracks::Corridor corridor_of_parabolas(const Trace& line) const {
    tracks::Corridor corridor = tracks::corridor_ahead(line, longest_parabola_s);
    const tracks::Sighting far = path_from(line, pointings_).at(line.time_s + longest_parabola_s);
    corridor.widening_hz_s += tracks::gate_errors * far.frequency_error_hz / longest_parabola_s;
    return corridor;
  }

  void offer(const Link& link) {
    const auto [place, is_new] = best_.try_emplace({signals_.head(link.to), link.likeness}, link);
    if (link.cost < place->second.cost) place->second = link;
  }

  void compare_rows(std::uint32_t root, std::uint32_t position) {
    if (signals_.head(position) == head_) return;
    const Trace& row = signals_[root];
    const Trace& other = signals_[position];
    if (row.is_line() && !row.overlaps(other) &&
        std::abs(other.time_s - row.time_s) <= longest_parabola_s) {
      if (other.is_line() && signals_.speaks(position)) compare_lines(root, position);
      if (pointings_.continues(row.pointing, other.pointing) && signals_.is_head(position) &&
          is_glimpse_of(row, other)) {
        const tracks::Miss miss = path_from(row, pointings_).miss(other.sighting());
        if (miss.is_match(other.rank + 1, pointings_.band_hz(other.pointing)))
          offer({root, position, Likeness::on_track, tracks::chance_of_false_link, miss.width_hz});
      }
    }
    if (pointings_.visit(row.pointing) != pointings_.visit(other.pointing) &&
        is_in_place(root, position)) {
      offer({root, position, Likeness::in_place, std::abs(other.frequency_hz - row.frequency_hz)});
    }
  }

  void compare_lines(std::uint32_t root, std::uint32_t position) {
    const Trace& line = signals_[root];
    const Trace& other = signals_[position];
    const bool in_one_visit = pointings_.visit(line.pointing) == pointings_.visit(other.pointing);
    const tracks::Miss miss = path_from(line, pointings_).miss(other.sighting());
    const bool is_on_track = miss.is_within_errors() && tracks::are_alike_in_width(line, other);
    if (const double hop = hop_hz(line, other);
        hop <= tracks::farthest_hop_hz && could_hop_to(line, other, pointings_)) {
      const double width_hz = 2 * std::max<double>({hop, line.bin_hz, other.bin_hz});
      offer({root, position, Likeness::nearby, width_hz, width_hz});
    }
    const bool follows =
        !in_one_visit && tracks::are_alike_in_width(line, other) && tracks::follows(line, other);
    if (!is_on_track && !follows) return;
    double chance = lines_.like_lines_per_hz(position, line) * miss.width_hz;
    // Each block of the visit offers other lines.
    if (in_one_visit) {
      chance *= std::max(io::time_span_s(pointings_.input(other.pointing).info),
                         std::abs(other.time_s - line.time_s) / 2) /
                other.duration_s;
    }
    if (follows || chance <= tracks::chance_of_false_link)
      offer({root, position, Likeness::on_track, chance, miss.width_hz});
  }

  [[nodiscard]] bool is_in_place(std::uint32_t root, std::uint32_t position) const {
    Trace row = signals_[root];
    Trace other = signals_[position];
    const double apart_s = std::abs(other.time_s - row.time_s);
    const bool are_on_and_off =
        pointings_.is_off(row.pointing) != pointings_.is_off(other.pointing);
    if (apart_s > longest_parabola_s && !are_on_and_off) return false;
    if (!signals_.moves_on(root) && !signals_.moves_on(position) && tracks::stays_at(row, other))
      return true;
    // Scans with no start time are taken to start together.
    row.time_s -= pointings_.unknown_start_s(row.pointing);
    other.time_s -= pointings_.unknown_start_s(other.pointing);
    const bool are_linked_as_lines = row.is_line() && other.is_line() && !row.overlaps(other) &&
                                     pointings_.first_untimed() == nullptr;
    return !are_linked_as_lines &&
           std::abs(other.time_s - row.time_s) <=
               reach_s(row) + (row.duration_s + other.duration_s) / 2 &&
           tracks::follows(row, other);
  }

  Signals& signals_;
  const Pointings& pointings_;
  const LineLists& lines_;
  std::uint32_t head_;
  std::map<std::pair<std::uint32_t, Likeness>, Link> best_;  // for each other signal
};

// Whether both are seen at one time, so that they cannot be one.
bool are_both_there(const Signals& signals, const Rows& some, const Rows& others) {
  std::map<std::uint32_t, std::pair<double, double>> spans_s;  // by scan
  for (const std::uint32_t root : some) {
    const Trace& row = signals[root];
    auto& [start_s, end_s] =
        spans_s.try_emplace(signals.scan(root), HUGE_VAL, -HUGE_VAL).first->second;
    start_s = std::min(start_s, row.start_s());
    end_s = std::max(end_s, row.end_s());
  }
  return std::ranges::any_of(others, [&](std::uint32_t root) {
    const auto span = spans_s.find(signals.scan(root));
    const double time_s = signals[root].time_s;
    return span != spans_s.end() && span->second.first < time_s && time_s < span->second.second;
  });
}

// With this root first, so that the path is good around it.
Course course_around(const Signals& signals, std::uint32_t root) {
  Rows roots = signals.roots(root);
  const auto own = std::ranges::find(roots, root);
  if (own != roots.end()) std::rotate(roots.begin(), own, own + 1);
  return {signals, roots};
}

bool share_a_path(const Signals& signals, const Link& link) {
  Course course = course_around(signals, link.from);
  return std::ranges::all_of(course_around(signals, link.to).on_path, [&](std::uint32_t root) {
    return std::abs(signals[root].time_s - signals[link.from].time_s) > longest_parabola_s ||
           course.path.value().add(signals[root].sighting()).is_within_errors();
  });
}

// A line that hops this far would seldom have lined up so well in its other scans. One that runs
// straight through the other's time, or through several scans, has not turned, unless
// the other goes on from its end.
bool may_have_hopped(const Signals& signals, const Link& link) {
  const bool turns =
      drift_change_errors(signals[link.from], signals[link.to]) > tracks::gate_errors;
  double tightest_hz = link.width_hz;
  for (const std::uint32_t end : {link.from, link.to}) {
    const Course course = course_around(signals, end);
    const auto is_earlier = [&](std::uint32_t root) {
      return signals[root].time_s < signals[end == link.from ? link.to : link.from].time_s;
    };
    if (turns && signals.moves_on(end) && std::ranges::any_of(course.on_path, is_earlier) &&
        !std::ranges::all_of(course.on_path, is_earlier))
      return false;
    if (course.line_ups_hz.size() + 1 < fewest_scans_of_a_straight_line ||
        ends_meet(signals[link.from], signals[link.to]))
      continue;
    if (turns && signals.moves_on(end)) return false;
    tightest_hz = std::min(tightest_hz, std::ranges::min(course.line_ups_hz));
  }
  return link.cost * link.width_hz / tightest_hz <= tracks::chance_of_false_link;
}

// A line that is known to move on is sought on its track alone.
bool has_left(const Signals& signals, std::uint32_t line, std::uint32_t other) {
  return signals.moves_on(line) && signals[line].is_line() &&
         !signals[line].overlaps(signals[other]);
}

// A line that bends may have two rows in one scan, which touch.
bool are_pieces(const Signals& signals, const Rows& some, const Rows& others) {
  const auto bends = [&](const Rows& roots) {
    return roots.size() == 1 ? !signals[roots.front()].is_steady()
                             : Course{signals, roots}.on_path.size() < roots.size();
  };
  const auto is_apart = [&](std::uint32_t root) {
    bool shares_scan = false;
    for (const std::uint32_t other : others) {
      const auto contact = tracks::contact_of(signals[root], signals[other]);
      if (contact && contact->nearest_bins <= tracks::main_lobe_bins) return false;
      shares_scan |= contact.has_value();
    }
    return shares_scan;
  };
  return std::ranges::none_of(some, is_apart) && (bends(some) || bends(others));
}

// A line that runs on for a moment into the next scan, and then jumps, leaves a second row there.
bool is_end_of(const Signals& signals, std::uint32_t row, std::uint32_t line) {
  const auto [earlier, later] = std::minmax({signals.scan(row), signals.scan(line)});
  return !signals[row].is_lasting() && later == earlier + 1;
}

void take(Signals& signals, const Link& link) {
  if (signals.head(link.from) == signals.head(link.to)) return;
  const Rows own = signals.roots(link.from), others = signals.roots(link.to);
  const bool are_two =
      (are_both_there(signals, own, others) || are_both_there(signals, others, own)) &&
      !(link.likeness == Likeness::nearby && are_pieces(signals, own, others));
  switch (link.likeness) {
    case Likeness::on_track:
      if (!are_two && share_a_path(signals, link)) signals.join_on_track(link.from, link.to);
      if (are_two && own.size() == 1 && is_end_of(signals, link.from, link.to))
        signals.join(link.from, link.to);
      break;
    case Likeness::in_place:
      if (has_left(signals, link.from, link.to) || has_left(signals, link.to, link.from)) break;
      if (are_two) {
        signals.note(link.from).seen_in.push_back(signals[link.to].pointing);
      } else {
        signals.join(link.from, link.to);
      }
      break;
    case Likeness::nearby:
      if (!are_two && may_have_hopped(signals, link)) signals.join(link.from, link.to);
      break;
  }
}

void take_all(Signals& signals, Links::iterator first, const Links::iterator& end) {
  constexpr std::size_t links_between_polls = 4096;
  const auto order = [&](const Link& link) {
    return std::tuple{link.likeness, link.cost, signals[link.from].rank, signals[link.to].rank};
  };
  tbb::parallel_sort(first, end, [&](const Link& a, const Link& b) { return order(a) < order(b); });
  for (std::size_t taken = 0; first != end; ++first) {
    take(signals, *first);
    if (signals.poll() && ++taken % links_between_polls == 0) signals.poll()();
  }
}

}  // namespace

void join_scans(Signals& signals) {
  const LineLists lines{signals};
  Links links;
  signals.for_each_head([&](std::uint32_t head) {
    LinkFinder finder{signals, lines, head};
    for (const std::uint32_t root : signals.roots(head)) {
      if (signals.speaks(root)) finder.seek_from(root);
    }
    finder.hand_over(links);
  });
  const auto hops = std::partition(links.begin(), links.end(), [](const Link& link) {
    return link.likeness != Likeness::nearby;
  });
  take_all(signals, links.begin(), hops);
  // Only now is it known which lines are left to be taken for one that hopped.
  tracks::for_each(links.end() - hops, 256, signals.poll(), [&](std::size_t index) {
    Link& link = hops[static_cast<std::ptrdiff_t>(index)];
    link.cost = link.width_hz * lines.like_lines_per_hz(link.to, signals[link.from]);
  });
  take_all(signals, hops, std::partition(hops, links.end(), [](const Link& link) {
             return link.cost <= tracks::chance_of_false_link;
           }));
}

void clear_zero_drifts(Signals& signals) {
  signals.for_each_head([&](std::uint32_t head) {
    const Rows roots = signals.roots(head);
    if (roots.size() < 2) return;
    const Course course{signals, roots};
    if (course.line_ups_hz.empty() || course.on_path.size() < roots.size()) return;
    for (const std::uint32_t root : roots) {
      const tracks::Sighting now = course.path.value().at(signals[root].time_s);
      if (std::abs(now.drift_hz_s) >
          std::max(
              tracks::gate_errors * now.drift_error_hz_s,
              2 * finest_bin_hz(signals[root], signals.pointings()) / signals[root].duration_s))
        signals.flags(root).erase(io::Flag::zero_drift);
    }
  });
}

void note_joint_scans(Signals& signals, const Coverage& coverage) {
  Pointings& pointings = signals.pointings();
  for (const std::uint32_t root : signals.by_rank()) {
    const Trace& row = signals[root];
    if (!row.counts_other_scans || !signals.speaks(root)) continue;
    const Rows shown = signals.scans_showing(signals.roots(root));
    for (const std::uint32_t number : coverage.scans_covering(row)) {
      const scans::Scan& scan = pointings.scans()[number];
      const std::uint32_t pointing = pointings.add(scan.inputs.front(), 0);
      if (scan.is_off != pointings.is_off(row.pointing) || std::ranges::count(shown, number) > 0 ||
          (!pointings.has_off_scans() && !pointings.same_target(row.pointing, pointing))) {
        continue;
      }
      Findings& found = signals.note(signals.head(root));
      found.seen_in.push_back(pointing);
      ++found.seen_on_path;
    }
  }
}

}  // namespace multibeam::sift
