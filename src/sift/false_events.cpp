#include "src/sift/false_events.h"

#include <algorithm>
#include <cmath>
#include <functional>
#include <numeric>
#include <set>

#include "src/tracks/constants.h"

namespace multibeam::sift {
namespace {

// Where none is seen, half of one is the fair guess.
constexpr double unseen = 0.5;

using Some = std::span<std::uint32_t>;  // events, in any order

template <class Key>
void for_each_class(Some some, const Key& key, const std::function<void(Some)>& visit) {
  std::ranges::sort(some, {}, key);
  for (auto first = some.begin(), end = first; first != some.end(); first = end) {
    end = std::find_if(first, some.end(),
                       [&](std::uint32_t each) { return key(each) != key(*first); });
    visit({first, end});
  }
}

std::vector<std::uint32_t> numbers_of(std::span<const Event> events) {
  std::vector<std::uint32_t> all(events.size());
  std::iota(all.begin(), all.end(), 0);
  return all;
}

// Calls add_sums(some, sign) so that each event is left with a sum over its evidence alone.
void sum_over_others(std::span<const Event> events,
                     const std::function<void(Some some, double sign)>& add_sums) {
  std::vector<std::uint32_t> all = numbers_of(events);
  add_sums(all, 1);
  for_each_class(
      all, [&](std::uint32_t each) { return events[each].own; },
      [&](Some own) { add_sums(own, -1); });
}

// A Fenwick tree.
class PrefixSums {
 public:
  explicit PrefixSums(std::size_t size) : nodes_(size + 1) {}

  void add(std::size_t place, double value) {
    for (++place; place < nodes_.size(); place += place & -place) nodes_[place] += value;
  }
  [[nodiscard]] double before(std::size_t end) const {
    double sum = 0;
    for (; end > 0; end -= end & -end) sum += nodes_[end];
    return sum;
  }

 private:
  std::vector<double> nodes_;
};

// The weights of the events near one that stand out from noise, and are in as many scans.
struct Surroundings {
  double all = 0;
  double as_bright = 0;  // within the fading of one signal
};

void add_surroundings(std::span<const Event> events, Some some, double sign,
                      std::vector<Surroundings>& totals) {
  struct Neighbour {
    float sigmas, weight;
    std::uint32_t place, first, end;  // its own, and those near it, in the order of frequency
    int scans;
  };
  const auto frequency_of = [&](std::uint32_t each) { return events[each].frequency_hz; };
  std::ranges::sort(some, {}, frequency_of);
  std::vector<Neighbour> neighbours;
  neighbours.reserve(some.size());
  std::set<int> scan_counts;
  for (std::uint32_t place = 0, first = 0, end = 0; place < some.size(); ++place) {
    const Event& event = events[some[place]];
    while (frequency_of(some[first]) < event.frequency_hz - tracks::surroundings_hz) ++first;
    while (end < some.size() &&
           frequency_of(some[end]) <= event.frequency_hz + tracks::surroundings_hz)
      ++end;
    neighbours.push_back({event.sigmas, event.significance > 0 ? event.local_weight : 0, place,
                          first, end, event.scans});
    scan_counts.insert(event.scans);
  }
  std::ranges::sort(neighbours, std::greater{}, &Neighbour::sigmas);
  for (const int scans : scan_counts) {
    PrefixSums weights{some.size()};
    auto next = neighbours.begin();
    const auto add_to = [&](double Surroundings::*total, double fading) {
      for (const Neighbour& own : neighbours) {
        if (own.scans != scans) continue;
        for (; next != neighbours.end() && !(fading * next->sigmas < own.sigmas); ++next) {
          if (next->scans >= scans && next->weight > 0) weights.add(next->place, next->weight);
        }
        totals[some[own.place]].*total +=
            sign * (weights.before(own.end) - weights.before(own.first));
      }
    };
    add_to(&Surroundings::as_bright, tracks::most_fading);
    add_to(&Surroundings::all, HUGE_VAL);
  }
}

std::vector<double> weights_near(std::span<const Event> events) {
  std::vector<Surroundings> totals(events.size());
  sum_over_others(events, [&](Some some, double sign) {
    for_each_class(
        some, [&](std::uint32_t each) { return events[each].kind; },
        [&](Some alike) { add_surroundings(events, alike, sign, totals); });
  });
  std::vector<double> near;
  near.reserve(events.size());
  // Interference comes in any strength, so the brightest of a crowd is still one of it.
  for (const Surroundings& each : totals)
    near.push_back(std::max({each.as_bright, each.all / tracks::most_fading, 0.0}));
  return near;
}

// Of the events that rank at least as high, each one's own included. Lower ranks are better.
template <class Rank>
void add_as_good(std::span<const Event> events, Some some, const Rank& rank, double sign,
                 std::vector<double>& totals) {
  double sum = 0;
  for_each_class(some, rank, [&](Some equals) {
    for (const std::uint32_t each : equals) sum += events[each].weight;
    for (const std::uint32_t each : equals) totals[each] += sign * sum;
  });
}

}  // namespace

std::vector<Rarity> rarities_of(std::span<const Event> events) {
  const std::vector<double> near = weights_near(events);
  std::vector<std::uint32_t> all = numbers_of(events);
  std::vector<double> stronger(events.size()), better(events.size());
  const auto by_strength = [&](std::uint32_t each) {
    return std::pair{-events[each].scans, -events[each].significance};
  };
  add_as_good(events, all, by_strength, 1, stronger);
  // An event is the better, the emptier its surroundings and the rarer its like anywhere.
  const auto by_merit = [&](std::uint32_t each) {
    const Event& event = events[each];
    return static_cast<float>((near[each] + unseen + event.presumed_near) *
                              (stronger[each] - event.weight + unseen * event.resolution));
  };
  sum_over_others(
      events, [&](Some some, double sign) { add_as_good(events, some, by_merit, sign, better); });
  std::vector<Rarity> rarities(events.size());
  // What is left out as an event's own must not lift it over a better one.
  double least = 0;
  for_each_class(all, by_merit, [&](Some equals) {
    const double of_better = least;
    for (const std::uint32_t each : equals) {
      const double count = std::max(better[each], of_better);
      least = std::max(least, count);
      rarities[each] = {static_cast<float>(near[each]),
                        static_cast<float>(count + unseen * events[each].resolution)};
    }
  });
  return rarities;
}

}  // namespace multibeam::sift
