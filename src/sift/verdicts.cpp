#include "src/sift/verdicts.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>

#include "src/sift/course.h"

namespace multibeam::sift {
namespace {

using io::Flag;

void sort_and_thin(Rows& numbers) {
  std::ranges::sort(numbers);
  numbers.erase(std::unique(numbers.begin(), numbers.end()), numbers.end());
}

// A line that hops, wanders or bends is no more like the sky for being in several scans.
std::uint16_t scans_on_track(const Signals& signals, const Rows& roots, std::size_t shown) {
  if (shown > 1 && signals[roots.front()].is_line()) {
    shown = 1 + Course{signals, roots, Course::Bend::as_the_sky}.line_ups_hz.size() +
            signals.findings(roots.front()).seen_on_path;
  }
  return static_cast<std::uint16_t>(std::min<std::size_t>(shown, UINT16_MAX));
}

// "scan 2", "scans 2, 4", or the first few and how many more.
std::string listed(std::string_view noun, Rows numbers, std::uint32_t first_number) {
  constexpr std::size_t most_listed = 4;
  sort_and_thin(numbers);
  const std::size_t more = numbers.size() - std::min(numbers.size(), most_listed);
  numbers.resize(numbers.size() - more);
  for (std::uint32_t& number : numbers) number += first_number;
  return fmt::format("{}{} {}{}", noun, numbers.size() > 1 ? "s" : "", fmt::join(numbers, ", "),
                     more > 0 ? fmt::format(" and {} more", more) : "");
}

}  // namespace

Verdicts::Verdicts(const Signals& signals, const Coverage& coverage)
    : signals_{signals},
      pointings_{signals.pointings()},
      coverage_{coverage},
      local_lines_{signals} {
  std::vector<Event> events;
  std::vector<std::uint32_t> heads;
  for (const std::uint32_t head : signals.by_rank()) {
    if (!signals.is_head(head) || !signals.flags(head).empty()) continue;
    if (const std::optional<Event> event = event_of(head)) {
      events.push_back(*event);
      heads.push_back(head);
    }
  }
  if (events.empty()) return;
  rarities_.assign(signals.size(), {NAN, NAN});
  is_crowded_.resize(signals.size());
  for (std::size_t index = 0; const Rarity& rarity : rarities_of(events)) {
    is_crowded_[heads[index]] = is_crowded(events[index], rarity);
    rarities_[heads[index++]] = rarity;
  }
}

bool Verdicts::is_crowded(const Event& event, const Rarity& rarity) const {
  if (event.own >= pointings_.size()) {
    const double most = event.scans > 1 ? tracks::most_false_events : tracks::crowd_events;
    return rarity.in_surroundings >= tracks::crowd_events ||
           (event.is_among_lines && rarity.false_events >= most);
  }
  // Other beams must show far more, among interference. An array's antennas judge each candidate by
  // itself.
  return event.is_among_lines && rarity.in_surroundings >= tracks::fewest_teeth &&
         pointings_.input(event.own).info.antennas == 0;
}

std::optional<Event> Verdicts::event_of(std::uint32_t head) const {
  const Trace& row = signals_[head];
  const Rows roots = signals_.roots(head);
  if (!signals_.flags(roots).empty() || is_in_ruled_out_family(roots)) return std::nullopt;
  const Rows shown = signals_.scans_showing(roots);
  const Labellings labellings = coverage_.labellings_of(row, shown);
  if (!labellings.may_pass() || (labellings.is_right && !scans_ruling_out(roots, row).empty()))
    return std::nullopt;
  Event event{.frequency_hz = row.frequency_hz,
              .significance = static_cast<float>(significance_of(signals_, roots)),
              .sigmas = row.snr(),
              .local_weight = static_cast<float>(labellings.weight),
              .weight = static_cast<float>(labellings.off_weight),
              .resolution = static_cast<float>(labellings.resolution),
              .own = static_cast<std::uint32_t>(pointings_.size()) + row.rank,
              .scans = scans_on_track(signals_, roots, shown.size()),
              .kind = row.kind,
              .is_among_lines = local_lines_.near(row.frequency_hz) >= tracks::fewest_in_a_crowd};
  if (event.is_among_lines) {
    const double share = local_lines_.near_and_as_fast(row) / tracks::fewest_in_a_crowd;
    event.presumed_near = static_cast<float>(tracks::crowd_events * std::min(share, 1.0));
  }
  if (labellings.resolution > 0) return event;
  const int beams = coverage_.beams_covering(row);
  if (beams < 2) return std::nullopt;
  event.local_weight = 1 / static_cast<float>(beams - 1);
  event.weight = event.resolution = event.local_weight * static_cast<float>(beams);
  event.presumed_near = tracks::fewest_teeth;  // a few in other beams may be from the sky too
  event.own = row.pointing;
  return event;
}

Rows Verdicts::scans_ruling_out(const Rows& roots, const Trace& own) const {
  Rows scans;
  const auto judge = [&](std::uint32_t pointing, double within_s) {
    const bool is_elsewhere = pointings_.scan(pointing) != pointings_.scan(own.pointing) &&
                              pointings_.point_apart(own.pointing, pointing, within_s);
    if (pointings_.is_off(pointing) || is_elsewhere) scans.push_back(pointings_.scan(pointing));
  };
  for (const std::uint32_t root : roots) {
    const Trace& row = signals_[root];
    judge(row.pointing, std::abs(row.time_s - own.time_s) + (row.duration_s + own.duration_s) / 2);
    for (const std::uint32_t pointing : signals_.findings(root).seen_in) {
      judge(pointing, std::abs(pointings_.start_s(pointing) - own.time_s) + own.duration_s +
                          io::time_span_s(pointings_.input(pointing).info));
    }
  }
  sort_and_thin(scans);
  return scans;
}

bool Verdicts::is_in_ruled_out_family(const Rows& roots) const {
  return std::ranges::any_of(roots, [&](std::uint32_t root) {
    const std::uint32_t relative = signals_.findings(root).family_of;
    if (relative == none || signals_.head(relative) == signals_.head(root)) return false;
    const Rows relatives = signals_.roots(relative);
    const io::Flags flags = signals_.flags(relatives);
    return flags.contains(Flag::multibeam) || flags.contains(Flag::masked) ||
           !scans_ruling_out(relatives, signals_[relative]).empty();
  });
}

std::optional<Verdict> Verdicts::of(std::uint32_t head) const {
  const Rows all = signals_.roots(head);
  Verdict verdict{.head = head};
  std::ranges::copy_if(all, std::back_inserter(verdict.roots), [&](std::uint32_t root) {
    return !pointings_.is_off(signals_[root].pointing);
  });
  if (verdict.roots.empty()) return std::nullopt;
  verdict.off_scans = scans_ruling_out(all, signals_[verdict.roots.front()]);
  verdict.on_scans =
      static_cast<int>(std::ranges::count_if(signals_.scans_showing(all), [&](std::uint32_t scan) {
        return !pointings_.scans()[scan].is_off;
      }));
  verdict.flags = signals_.flags(verdict.roots);
  if (!verdict.off_scans.empty()) verdict.flags.insert(Flag::off_source);
  if (verdict.flags.empty() && is_in_ruled_out_family(all)) verdict.flags.insert(Flag::family);
  if (verdict.flags.empty() && !is_crowded_.empty() && is_crowded_[head])
    verdict.flags.insert(Flag::crowded);
  verdict.significance = significance_of(signals_, verdict.roots);
  return verdict;
}

double Verdicts::false_events(std::uint32_t head) const {
  if (rarities_.empty()) return io::not_applicable;
  const Rows shown = signals_.scans_showing(signals_.roots(head));
  const auto is_off = [&](std::uint32_t scan) { return pointings_.scans()[scan].is_off; };
  return std::ranges::any_of(shown, is_off) ? io::not_applicable : rarities_[head].false_events;
}

double Verdicts::off_scans(const Verdict& verdict) const {
  const auto is_off = [&](std::uint32_t scan) { return pointings_.scans()[scan].is_off; };
  if (const auto shown = std::ranges::count_if(verdict.off_scans, is_off); shown > 0)
    return static_cast<double>(shown);
  return pointings_.has_off_scans() &&
                 std::ranges::any_of(coverage_.scans_covering(signals_[verdict.roots.front()]),
                                     is_off)
             ? 0
             : io::not_applicable;
}

std::string Verdicts::evidence_for(Flag flag, const Verdict& verdict) const {
  const Findings& own = signals_.findings(verdict.roots.front());
  const auto line_at = [&](std::uint32_t row) {
    return fmt::format("{:.6f} MHz", signals_[row].frequency_hz / 1e6);
  };
  Rows beams, inputs;
  switch (flag) {
    case Flag::off_source:
      return "also in " + listed("scan", verdict.off_scans, 1);
    case Flag::multibeam:
      for (const std::uint32_t root : verdict.roots) {
        if (!signals_.flags(root).contains(flag)) continue;
        for (const std::uint32_t other : signals_.findings(root).beams) {
          const bool is_own_file =
              pointings_.input_index(other) == pointings_.input_index(signals_[root].pointing);
          is_own_file ? beams.push_back(pointings_.beam(other))
                      : inputs.push_back(pointings_.input_index(other));
        }
      }
      return "also in " + (beams.empty() ? listed("input", inputs, 0) : listed("beam", beams, 0));
    case Flag::alias:
      return "alias of " + line_at(own.alias_of);
    case Flag::iq_image:
      return "image of " + line_at(own.image_of);
    case Flag::family:
      for (const std::uint32_t root : signals_.roots(verdict.head)) {
        const std::uint32_t relative = signals_.findings(root).family_of;
        if (relative != none) return "in step with " + line_at(relative);
      }
      return {};
    case Flag::crowded:
      if (const double near = rarities_[verdict.head].in_surroundings;
          near >= tracks::crowd_events) {
        return fmt::format("{:.2g} as good are expected within {:g} MHz", near,
                           tracks::surroundings_hz / 1e6);
      }
      return fmt::format("an OFF scan has {:.0f} lines within {:g} MHz",
                         local_lines_.near(signals_[verdict.head].frequency_hz),
                         tracks::surroundings_hz / 1e6);
    case Flag::incoherent:
      return fmt::format("its beam gains {:.2g} times", own.coherent_ratio);
    case Flag::zero_drift:
      return "does not drift";
    case Flag::dc:
      return "at its channel's 0 Hz";
    case Flag::masked:
      return "in a mask";
    case Flag::broadband:
      return "the band is lit with it";
    case Flag::crossing:
      return "a line of another drift holds its power";
  }
  return {};
}

std::string Verdicts::reason(const Verdict& verdict) const {
  std::string text;
  const auto add = [&](std::string_view clause) {
    if (text.size() + clause.size() + 2 <= io::longest_reason_bytes)
      text.append(text.empty() ? "" : "; ").append(clause);
  };
  for (std::size_t index = 0; index < io::flag_names.size(); ++index) {
    const auto flag = static_cast<Flag>(index);
    if (verdict.flags.contains(flag)) add(evidence_for(flag, verdict));
  }
  if (!verdict.flags.empty()) return text;
  if (pointings_.has_off_inputs() && std::isnan(off_scans(verdict))) {
    add(pointings_.first_untimed() != nullptr ? "unchecked: a scan has no start time"
                                              : "unchecked: no OFF scan covers it");
  }
  if (std::ranges::any_of(verdict.roots,
                          [&](std::uint32_t root) { return signals_.is_unchecked(root); }))
    add("unchecked: too many detections around it");
  return text;
}

}  // namespace multibeam::sift
