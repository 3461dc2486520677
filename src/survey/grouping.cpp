#include "src/survey/grouping.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <set>
#include <span>

#include "io/text.h"
#include "kernels/median.h"
#include "src/tracks/constants.h"

namespace multibeam::survey {
namespace {

using scans::same_target_deg;

// An ON scan and its OFF scan may both be missing, and the cadence still goes on.
constexpr int most_places_between_on_scans = 4;

std::string name_of(const Scan& scan) { return scan.path.filename().string(); }

// Of the copies of one scan, the longest is kept. A recording stands for its table of hits too.
std::vector<Scan> without_repeats(std::vector<Scan> scans, std::vector<std::string>& repeats) {
  std::ranges::sort(scans, {}, [](const Scan& scan) {
    return std::tuple{scan.is_table(), -scan.input.info.samples, name_of(scan), scan.path};
  });
  std::map<std::string, std::filesystem::path> kept;
  std::erase_if(scans, [&](const Scan& scan) {
    const std::string recording =
        fmt::format("{:.0f} {}", scan.start_s(), scan.input.info.path.filename().string());
    auto first = kept.find(scan.identity());
    if (first == kept.end() && scan.is_table()) first = kept.find(recording);
    if (first != kept.end()) {
      repeats.push_back(fmt::format("{}: repeats {}", scan.path.string(), first->second.string()));
      return true;
    }
    kept[scan.identity()] = scan.path;
    if (!scan.is_table()) kept[recording] = scan.path;
    return false;
  });
  return scans;
}

// A receiver that follows a Doppler shift retunes a little. A table does not say what its band is.
std::vector<std::vector<Scan>> by_band(std::vector<Scan> scans) {
  std::multimap<std::tuple<std::string, double, double>, Scan> sorted;
  for (Scan& scan : scans) {
    const std::tuple place{scan.layout(), scan.low_hz(), scan.high_hz()};
    sorted.emplace(place, std::move(scan));
  }
  std::vector<std::vector<Scan>> bands;
  const auto share_a_band = [](const Scan& a, const Scan& b) {
    const double near_hz = (a.high_hz() - a.low_hz()) / 4;
    return a.layout() == b.layout() &&
           (a.is_table() || (std::abs(a.low_hz() - b.low_hz()) < near_hz &&
                             std::abs(a.high_hz() - b.high_hz()) < near_hz));
  };
  for (auto& [place, scan] : sorted) {
    if (bands.empty() || !share_a_band(bands.back().back(), scan)) bands.emplace_back();
    bands.back().push_back(std::move(scan));
  }
  return bands;
}

// The scans that follow one another at one target. Places count scans, the missing ones too.
struct Visit {
  std::vector<Scan> scans;
  int first_place = 0, last_place = 0;

  [[nodiscard]] const Scan& first() const { return scans.front(); }
  [[nodiscard]] bool is_named_off() const {
    return scans::is_named_off(first().input.info.source_name);
  }
};

// One band's scans, with no long pause between them.
class Session {
 public:
  explicit Session(std::span<const Scan> scans) {
    std::vector<double> steps_s;
    for (std::size_t next = 1; next < scans.size(); ++next) {
      const double step_s = scans[next].start_s() - scans[next - 1].start_s();
      if (step_s < 1) continue;
      steps_s.push_back(step_s);
      has_pointings_ |=
          separation_deg(scans[next].position(), scans[next - 1].position()) > same_target_deg;
    }
    const double usual_s = steps_s.empty() ? 1 : kernels::quantile_of(steps_s, 0.25);
    int place = 0;
    for (const Scan* last = nullptr; const Scan& scan : scans) {
      const double step_s = last == nullptr ? 0 : scan.start_s() - last->start_s();
      // The files of one moment are beams or nodes of one scan.
      const bool is_later = step_s >= 1;
      if (is_later) {
        const double own_s = std::max(usual_s, last->length_s());
        place += std::max(static_cast<int>(std::lround(step_s / own_s)), 1);
      }
      if (last == nullptr || (is_later && !same_target(visits_.back().first(), scan)))
        visits_.push_back({{}, place});
      visits_.back().scans.push_back(scan);
      visits_.back().last_place = place;
      last = &scan;
    }
  }

  void add_observations(std::vector<Observation>& observations) const {
    std::vector<Cadence> cadences = cadences_by_their_targets();
    std::vector<bool> is_taken(visits_.size());
    for (const Cadence& each : cadences)
      std::fill(is_taken.begin() + each.first, is_taken.begin() + each.last + 1, true);
    for (int visit = 0; visit < std::ssize(visits_); ++visit) {
      if (is_taken[visit]) continue;
      if (Cadence* const cadence = cadence_beside(visit, cadences)) {
        (visit < cadence->first ? cadence->first : cadence->last) = visit;
      } else {
        observations.push_back({.on = visits_[visit].scans});
        if (visits_.size() > 1) observations.back().fault = "it fits no cadence around it";
      }
    }
    for (const Cadence& cadence : cadences) {
      Observation& observation = observations.emplace_back(observation_of(cadence));
      if (!may_be_swapped(cadence)) continue;
      observation.fault =
          "its first or its last scan is missing, so either source may be the target";
      observations.push_back({observation.off, observation.on, observation.fault});
    }
  }

 private:
  // Of visits.
  struct Cadence {
    int first_on = 0, last_on = 0;
    int first = first_on, last = last_on;
  };

  [[nodiscard]] bool same_target(const Scan& a, const Scan& b) const {
    const double apart_deg = separation_deg(a.position(), b.position());
    if (has_pointings_ && !std::isnan(apart_deg)) return apart_deg <= same_target_deg;
    return scans::plain_name(a.input.info.source_name) ==
           scans::plain_name(b.input.info.source_name);
  }

  [[nodiscard]] std::optional<int> return_after(int visit) const {
    for (int later = visit + 2;
         later < std::ssize(visits_) &&
         visits_[later].first_place - visits_[visit].last_place <= most_places_between_on_scans;
         ++later) {
      if (same_target(visits_[visit].first(), visits_[later].first())) return later;
    }
    return std::nullopt;
  }

  // A target is what the telescope returns to, or what comes before a scan that is named OFF.
  [[nodiscard]] std::vector<Cadence> cadences_by_their_targets() const {
    std::vector<Cadence> cadences;
    for (int visit = 0; visit < std::ssize(visits_); ++visit) {
      if (visits_[visit].is_named_off()) continue;
      int last = visit;
      while (const std::optional<int> next = return_after(last)) last = *next;
      const Visit& own = visits_[visit];
      const bool was_off = visit > 1 && same_target(own.first(), visits_[visit - 2].first());
      const bool lost_an_off_scan =
          !was_off && own.last_place - own.first_place >= std::ssize(own.scans);
      if (last > visit || lost_an_off_scan ||
          (visit + 1 < std::ssize(visits_) && visits_[visit + 1].is_named_off())) {
        cadences.push_back({visit, last});
      }
      visit = last;
    }
    return cadences;
  }

  // An OFF scan lies an odd number of places from an ON scan, and near its target on the sky.
  [[nodiscard]] Cadence* cadence_beside(int visit, std::vector<Cadence>& cadences) const {
    Cadence* best = nullptr;
    std::pair least{HUGE_VAL, 0};
    const Visit& own = visits_[visit];
    for (Cadence& cadence : cadences) {
      if (visit != cadence.last + 1 && visit != cadence.first - 1) continue;
      const int places = visit > cadence.last
                             ? own.first_place - visits_[cadence.last_on].last_place
                             : visits_[cadence.first_on].first_place - own.last_place;
      const double apart_deg =
          separation_deg(own.first().position(), visits_[cadence.first_on].first().position());
      const std::pair distance{std::fmin(apart_deg, 180), places};
      if (places % 2 == 1 && places < most_places_between_on_scans && distance < least) {
        least = distance;
        best = &cadence;
      }
    }
    return best;
  }

  // As A B A B A, which may be all that is left of B A B A B A.
  [[nodiscard]] bool may_be_swapped(const Cadence& cadence) const {
    if (cadence.first != cadence.first_on || cadence.last != cadence.last_on ||
        cadence.last < cadence.first + 4)
      return false;
    const Visit& other = visits_[cadence.first + 1];
    for (int visit = cadence.first + 3; visit < cadence.last; visit += 2) {
      if (!same_target(other.first(), visits_[visit].first())) return false;
    }
    return !other.is_named_off();
  }

  [[nodiscard]] Observation observation_of(const Cadence& cadence) const {
    Observation observation;
    std::set<std::int64_t> starts_s;
    for (int visit = cadence.first; visit <= cadence.last; ++visit) {
      const bool is_on = same_target(visits_[visit].first(), visits_[cadence.first_on].first());
      for (const Scan& scan : visits_[visit].scans) {
        (is_on ? observation.on : observation.off).push_back(scan);
        starts_s.insert(std::llround(scan.start_s()));
      }
    }
    const int places = visits_[cadence.last].last_place - visits_[cadence.first].first_place + 1;
    if (places > std::ssize(starts_s)) {
      observation.fault = "it lacks " + io::counted(places - std::ssize(starts_s), "scan");
    } else if (cadence.first == cadence.first_on && cadence.last == cadence.last_on) {
      observation.fault = "no OFF scan follows its last ON scan";
    } else if (cadence.first != cadence.first_on && cadence.last != cadence.last_on) {
      observation.fault = "it both starts and ends with an OFF scan";
    }
    return observation;
  }

  std::vector<Visit> visits_;
  bool has_pointings_ = false;
};

void add_band(std::vector<Scan> scans, std::vector<Observation>& observations) {
  std::erase_if(scans, [&](const Scan& scan) {
    if (scan.input.info.start_time && !scan.is_array()) return false;
    observations.push_back({.on = {scan}});
    if (!scan.is_array()) observations.back().fault = "it has no start time, so it is sifted alone";
    return true;
  });
  std::ranges::sort(scans, {}, [](const Scan& scan) {
    return std::pair{scan.input.info.start_time, scan.identity()};
  });
  constexpr double longest_slew_s = 120;
  for (auto first = scans.begin(), end = first; first != scans.end(); first = end) {
    double longest_s = first->length_s();
    for (++end; end != scans.end(); ++end) {
      longest_s = std::max(longest_s, end->length_s());
      const double pause_s = end->start_s() - end[-1].start_s() - longest_s;
      if (pause_s > std::min((most_places_between_on_scans - 1) * (longest_s + longest_slew_s),
                             tracks::longest_parabola_s))
        break;
    }
    Session{{first, end}}.add_observations(observations);
  }
}

void note_short_scans(Observation& observation) {
  const std::vector<Scan> scans = observation.scans();
  const double longest_s = std::ranges::max(scans, {}, &Scan::length_s).length_s();
  for (const Scan& scan : scans) {
    if (scan.length_s() < 0.95 * longest_s) {
      observation.fault +=
          fmt::format("{}{} is cut short", observation.fault.empty() ? "" : "; ", name_of(scan));
    }
  }
}

}  // namespace

std::vector<Scan> Observation::scans() const {
  std::vector<Scan> all = on;
  all.insert(all.end(), off.begin(), off.end());
  return all;
}

std::string Observation::scan_keys() const {
  std::string keys = fmt::format("{} ON:", on.size());
  for (const Scan& scan : scans()) keys += " " + scan.key();
  return keys;
}

Grouping group_scans(std::vector<Scan> scans) {
  Grouping grouping;
  for (std::vector<Scan>& band : by_band(without_repeats(std::move(scans), grouping.repeats)))
    add_band(std::move(band), grouping.observations);
  std::ranges::for_each(grouping.observations, note_short_scans);
  std::ranges::stable_sort(grouping.observations, {}, [](const Observation& each) {
    return std::pair{each.on.front().input.info.start_time, each.on.front().low_hz()};
  });
  return grouping;
}

}  // namespace multibeam::survey
