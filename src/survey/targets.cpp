// list_targets(): the table for a paper.
#include <algorithm>
#include <cmath>

#include "io/text.h"
#include "src/sift/limits.h"
#include "src/survey/conditions.h"
#include "src/survey/index.h"
#include "src/survey/options.h"

namespace multibeam::survey {
namespace {

// One target in one observation.
struct Exposure {
  std::string target, start_time;
  Position place;
  io::FrequencyRange band;
  double time_s = 0, share_lost = 0, share_flagged = 0;
  std::int64_t shortlist = 0;
  double limit_cn0_hz = 0;
  Values limits;  // from sefd_jy on
};

using Exposures = std::span<const Exposure>;

std::vector<Exposure> exposures_in(Database& index, const Query& query) {
  const Conditions where = conditions_on_targets(query);
  std::vector<Exposure> all;
  index.run(
      "SELECT c.target, o.start_time, c.ra_deg, c.dec_deg, o.low_hz, o.high_hz, o.time_s,"
      " o.share_lost, o.share_flagged, coalesce(listed.count, 0), c.sefd_jy, c.distance_pc,"
      " c.limit_cn0_hz, c.fast_limit_cn0_hz, c.limit_flux_w_m2, c.limit_eirp_w"
      " FROM limits c JOIN observations o ON o.number = c.observation LEFT JOIN"
      " (SELECT observation, target, count(*) AS count FROM shortlist GROUP BY +observation, "
      "+target) listed"
      " ON listed.observation = o.number AND listed.target = c.target" +
          where.sql + " ORDER BY julianday(o.start_time), o.key",
      where.parameters, [&](const Values& row) {
        const auto at = [&](int column) { return number_of(row[column]); };
        all.push_back({text_of(row[0]),
                       text_of(row[1]),
                       {at(2), at(3)},
                       {at(4), at(5)},
                       at(6),
                       at(7),
                       at(8),
                       std::llround(at(9)),
                       at(12),
                       {row.begin() + 10, row.end()}});
      });
  return all;
}

// Of one name. Different sources may share it, as all that have none do.
std::vector<std::vector<Exposure>> by_place(std::vector<Exposure> named) {
  std::vector<std::vector<Exposure>> places;
  for (Exposure& each : named) {
    auto place = std::ranges::find_if(places, [&](const std::vector<Exposure>& known) {
      return !(separation_deg(known.front().place, each.place) > scans::same_target_deg);
    });
    if (place == places.end()) place = places.emplace(place);
    place->push_back(std::move(each));
  }
  return places;
}

// Frequency by frequency, the times add up, and the best limit counts. The band has the worst of
// those limits, since that holds throughout.
Values row_of(Exposures some, io::FrequencyRange band, const io::FrequencyMask& mask) {
  std::set<double> edges_hz;
  double whole_hz_s = 0, lost_hz_s = 0, flagged_hz_s = 0;
  std::int64_t shortlist = 0;
  for (const Exposure& each : some) {
    edges_hz.insert({each.band.low_hz, each.band.high_hz});
    const double size_hz_s = (each.band.high_hz - each.band.low_hz) * each.time_s;
    whole_hz_s += size_hz_s;
    lost_hz_s += size_hz_s * each.share_lost;
    flagged_hz_s += size_hz_s * each.share_flagged;
    shortlist += each.shortlist;
  }
  const auto limit_of = [](const Exposure* each) {
    return std::fmin(each->limit_cn0_hz, HUGE_VAL);
  };
  const Exposure* worst = nullptr;
  double covered_hz = 0, covered_hz_s = 0;
  for (auto low = edges_hz.begin(), high = std::next(low); high != edges_hz.end(); low = high++) {
    const Exposure* best = nullptr;
    std::map<std::string, double> times_s;  // nodes whose bands overlap count once
    for (const Exposure& each : some) {
      if (each.band.low_hz > *low || each.band.high_hz < *high) continue;
      if (best == nullptr || limit_of(&each) < limit_of(best)) best = &each;
      double& time_s = times_s[each.start_time];
      time_s = each.start_time.empty() ? time_s + each.time_s : std::max(time_s, each.time_s);
    }
    if (best == nullptr) continue;
    if (worst == nullptr || limit_of(best) > limit_of(worst)) worst = best;
    covered_hz += *high - *low;
    for (const auto& [start, time_s] : times_s) covered_hz_s += (*high - *low) * time_s;
  }
  const Exposure& first = some.front();
  Values row{first.target,
             first.place.ra_deg,
             first.place.dec_deg,
             band.low_hz,
             band.high_hz,
             std::ssize(some),
             covered_hz_s / covered_hz,
             lost_hz_s / whole_hz_s,
             sift::share_in(mask, io::FrequencyMask{{band}}),
             flagged_hz_s / whole_hz_s,
             shortlist};
  const Values& limits = (worst != nullptr ? *worst : first).limits;
  row.insert(row.end(), limits.begin(), limits.end());
  return row;
}

// A row for each stretch of frequencies that was searched without a gap.
void list_bands(std::vector<Exposure> all, const io::FrequencyMask& mask,
                const Listener& listener) {
  constexpr double widest_seam = 1e-3;  // of a band
  std::ranges::stable_sort(all, {}, [](const Exposure& each) { return each.band.low_hz; });
  for (auto first = all.begin(), end = first; first != all.end(); first = end) {
    io::FrequencyRange band = first->band;
    for (++end; end != all.end() && end->band.low_hz - band.high_hz <=
                                        widest_seam * (end->band.high_hz - end->band.low_hz);
         ++end) {
      band.high_hz = std::max(band.high_hz, end->band.high_hz);
    }
    listener.row(row_of({first, end}, band, mask));
  }
}

}  // namespace

void list_targets(const Store& store, const Query& query, const Listener& listener) {
  Database index = open_index(store);
  std::map<std::string, std::vector<Exposure>> by_name;
  for (Exposure& each : exposures_in(index, query))
    by_name[io::target_key(each.target)].push_back(std::move(each));
  const io::FrequencyMask mask = options_in_force(store).mask;
  listener.columns({"target", "ra_deg", "dec_deg", "low_hz", "high_hz", "observations", "time_s",
                    "share_lost", "share_masked", "share_flagged", "shortlist", "sefd_jy",
                    "distance_pc", "limit_cn0_hz", "fast_limit_cn0_hz", "limit_flux_w_m2",
                    "limit_eirp_w"});
  for (auto& [name, named] : by_name) {
    for (std::vector<Exposure>& own : by_place(std::move(named)))
      list_bands(std::move(own), mask, listener);
  }
}

}  // namespace multibeam::survey
