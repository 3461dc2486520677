#include "src/sift/false_events.h"

#include <algorithm>
#include <cfloat>
#include <functional>
#include <numeric>
#include <set>

#include "src/tracks/constants.h"

namespace multibeam::sift {
namespace {

// Where none is seen, half of one is the fair guess.
constexpr double unseen = 0.5;

using Some = std::span<std::uint32_t>;  // events, in any order
// Adds `sign` times a sum of weights to the total of each.
using AddSums = std::function<void(Some some, double sign, std::vector<double>& totals)>;

template <class Key>
void for_each_class(Some some, const Key& key, const std::function<void(Some)>& visit) {
  std::ranges::sort(some, {}, key);
  for (auto first = some.begin(), end = first; first != some.end(); first = end) {
    end = std::find_if(first, some.end(),
                       [&](std::uint32_t each) { return key(each) != key(*first); });
    visit({first, end});
  }
}

// For each event, a sum over the events that are evidence for it.
std::vector<double> sums_over_others(std::span<const Event> events, const AddSums& add_sums) {
  std::vector<std::uint32_t> all(events.size());
  std::iota(all.begin(), all.end(), 0);
  std::vector<double> totals(events.size());
  add_sums(all, 1, totals);
  for_each_class(
      all, [&](std::uint32_t each) { return events[each].own; },
      [&](Some own) { add_sums(own, -1, totals); });
  for (double& total : totals) total = std::max(total, 0.0);  // against rounding
  return totals;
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

// Of the events that stand out from noise, are in as many scans, and are at most so much fainter.
void add_surroundings(std::span<const Event> events, Some some, double fading, double sign,
                      std::vector<double>& totals) {
  std::vector<double> frequencies_hz;
  std::set<int> scan_counts;
  for (const std::uint32_t each : some) {
    frequencies_hz.push_back(events[each].frequency_hz);
    scan_counts.insert(events[each].scans);
  }
  std::ranges::sort(frequencies_hz);
  const auto place_of = [&](double frequency_hz) {
    return std::ranges::lower_bound(frequencies_hz, frequency_hz) - frequencies_hz.begin();
  };
  std::ranges::sort(some, std::greater{}, [&](std::uint32_t each) { return events[each].sigmas; });
  for (const int scans : scan_counts) {
    PrefixSums weights{some.size()};
    auto next = some.begin();
    for (const std::uint32_t each : some) {
      const Event& event = events[each];
      if (event.scans != scans) continue;
      for (; next != some.end() && fading * events[*next].sigmas >= event.sigmas; ++next) {
        if (events[*next].scans >= scans && events[*next].significance > 0)
          weights.add(place_of(events[*next].frequency_hz), events[*next].local_weight);
      }
      totals[each] +=
          sign * (weights.before(place_of(event.frequency_hz + tracks::surroundings_hz)) -
                  weights.before(place_of(event.frequency_hz - tracks::surroundings_hz)));
    }
  }
}

// Of the events whose merit is at least as high.
template <class Merit>
std::vector<double> weights_as_good(std::span<const Event> events, const Merit& merit) {
  return sums_over_others(events, [&](Some some, double sign, std::vector<double>& totals) {
    double sum = 0;
    for (const std::uint32_t each : some) sum += events[each].weight;
    for_each_class(some, merit, [&](Some equals) {
      for (const std::uint32_t each : equals) totals[each] += sign * sum;
      for (const std::uint32_t each : equals) sum -= events[each].weight;
    });
  });
}

}  // namespace

std::vector<Rarity> rarities_of(std::span<const Event> events) {
  const auto surroundings = [&](double fading) {
    return sums_over_others(events, [&](Some some, double sign, std::vector<double>& totals) {
      for_each_class(
          some, [&](std::uint32_t each) { return events[each].kind; },
          [&](Some alike) { add_surroundings(events, alike, fading, sign, totals); });
    });
  };
  std::vector<double> near = surroundings(tracks::most_fading);
  // Interference comes in any strength, so the brightest of a crowd is still one of it.
  for (std::size_t each = 0; const double all : surroundings(FLT_MAX)) {
    near[each] = std::max(near[each], all / tracks::most_fading);
    ++each;
  }
  const std::vector<double> stronger = weights_as_good(events, [&](std::uint32_t each) {
    return std::pair{events[each].scans, events[each].significance};
  });
  // An event is the better, the emptier its surroundings and the rarer its like anywhere.
  const std::vector<double> better = weights_as_good(events, [&](std::uint32_t each) {
    return -static_cast<float>(
        (near[each] + unseen + (events[each].is_among_lines ? tracks::crowd_events : 0)) *
        (stronger[each] + unseen * events[each].resolution));
  });
  std::vector<Rarity> rarities;
  rarities.reserve(events.size());
  for (std::size_t each = 0; each < events.size(); ++each) {
    rarities.push_back({static_cast<float>(near[each]),
                        static_cast<float>(better[each] + unseen * events[each].resolution)});
  }
  return rarities;
}

}  // namespace multibeam::sift
