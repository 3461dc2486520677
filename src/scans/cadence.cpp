#include "src/scans/cadence.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <map>
#include <numeric>
#include <optional>
#include <set>

#include "io/error.h"
#include "io/input_file.h"
#include "io/text.h"
#include "src/scans/pointings.h"
#include "src/scans/targets.h"
#include "src/tracks/constants.h"

namespace multibeam::scans {
namespace {

// For each place in the sequence, the first place that has the same target.
using Targets = std::vector<int>;

struct Choice {
  Targets targets;
  int on = 0;
  bool may_be_swapped = false;

  [[nodiscard]] std::vector<bool> off_places() const {
    std::vector<bool> off;
    for (const int target : targets) off.push_back(target != on);
    return off;
  }
  [[nodiscard]] int changes() const {
    const std::vector<bool> off = off_places();
    return std::transform_reduce(off.begin() + 1, off.end(), off.begin(), 0, std::plus{},
                                 std::not_equal_to{});
  }
};

// The inputs that were opened, in the order of time.
class Sequence {
 public:
  explicit Sequence(const io::RunRecord& record) : record_{record}, pointings_{record} {
    if (const io::InputRecord* untimed = pointings_.first_untimed()) {
      io::refuse_file(untimed->info.path,
                      "has no start time, so a cadence cannot be put in order; search it with "
                      "`start_time`, or name the OFF scans with `off`");
    }
    for (const Scan& scan : pointings_.scans()) {
      for (const int input : scan.inputs) {
        inputs_.push_back(input);
        places_.push_back(pointings_.add(input, 0));
      }
    }
    if (inputs_.empty()) throw io::InputError{"no scan of this cadence could be read"};
    require_times_of_one_cadence();
  }

  [[nodiscard]] int size() const { return static_cast<int>(inputs_.size()); }
  [[nodiscard]] int input(int place) const { return inputs_[place]; }
  [[nodiscard]] const io::RecordingInfo& info(int place) const {
    return record_.inputs[inputs_[place]].info;
  }

  [[nodiscard]] Targets by_name() const {
    return parted([&](int a, int b) { return name(a) == name(b); });
  }
  [[nodiscard]] Targets by_pointing() const {
    return parted([&](int a, int b) { return !pointings_.point_apart(places_[a], places_[b], 0); });
  }

  [[nodiscard]] Choice choose(Targets targets, const std::string& named) const {
    if (named.empty()) return likeliest(std::move(targets));
    std::set<std::string> names;
    for (int place = 0; place < size(); ++place) {
      if (name(place) == plain_name(named)) return {targets, targets[place]};
      names.insert(io::in_quotes(info(place).source_name));
    }
    throw io::InputError{fmt::format("no scan is of {}; give `on` one of {}", io::in_quotes(named),
                                     fmt::join(names, ", "))};
  }

  // In one cadence, only the target is visited again after a look elsewhere.
  void require_one_target(const Choice& choice) const {
    std::set<int> since_on;
    for (int place = 0; place < size(); ++place) {
      const int target = choice.targets[place];
      if (target == choice.on) since_on.clear();
      if (target == choice.on || !starts_visit(choice.targets, place)) continue;
      if (since_on.insert(target).second) continue;
      throw io::InputError{fmt::format(
          "these scans are not one cadence, since both {} and {} are visited in turn with others; "
          "take one cadence at a time",
          io::in_quotes(info(choice.on).source_name), io::in_quotes(info(place).source_name))};
    }
  }

 private:
  [[nodiscard]] std::string name(int place) const { return plain_name(info(place).source_name); }
  [[nodiscard]] double start_s(int place) const { return pointings_.start_s(places_[place]); }

  static bool starts_visit(const Targets& targets, int place) {
    return place == 0 || targets[place - 1] != targets[place];
  }

  template <class AreSame>
  [[nodiscard]] Targets parted(const AreSame& are_same) const {
    Targets targets, firsts;
    for (int place = 0; place < size(); ++place) {
      const auto known =
          std::ranges::find_if(firsts, [&](int other) { return are_same(other, place); });
      targets.push_back(known != firsts.end() ? *known : firsts.emplace_back(place));
    }
    return targets;
  }

  void require_times_of_one_cadence() const {
    double end_s = start_s(0);
    for (int place = 0; place < size(); ++place) {
      if (start_s(place) - end_s > tracks::longest_parabola_s) {
        io::refuse_file(info(place).path,
                        fmt::format("starts {} after the scan before it ends, so these are not one "
                                    "cadence; take one cadence at a time",
                                    io::duration_text(start_s(place) - end_s)));
      }
      end_s = std::max(end_s, start_s(place) + io::time_span_s(info(place)));
      for (int other = place - 1; other >= 0 && start_s(other) == start_s(place); --other) {
        if (!repeats(other, place)) continue;
        io::refuse_file(info(place).path,
                        fmt::format("has the start time, the band and the pointing of {}, so they "
                                    "are not two scans; search each with its own `start_time`",
                                    info(other).path.filename().string()));
      }
    }
  }

  // Another band, beam or resolution of one scan is no repeat.
  [[nodiscard]] bool repeats(int a, int b) const {
    const auto channels = [&](int place) {
      const auto& filterbank = record_.inputs[inputs_[place]].filterbank;
      return filterbank ? filterbank->channels : 0;
    };
    return places_[a] != places_[b] && name(a) == name(b) &&
           !(pointings_.separation_deg(places_[a], places_[b]) > 0) &&
           info(a).center_frequency_hz == info(b).center_frequency_hz && channels(a) == channels(b);
  }

  // How many scans that could not be read came before the first that could. They have no time, so
  // it is known only if the others were given, or are named, in the order of time.
  [[nodiscard]] std::optional<int> unread_at_start() const {
    if (std::ranges::all_of(record_.inputs, was_opened)) return 0;
    std::vector<int> order(record_.inputs.size());
    std::iota(order.begin(), order.end(), 0);
    if (!std::ranges::is_sorted(inputs_)) {
      const auto path_of = [&](int input) { return record_.inputs[input].info.path; };
      if (!std::ranges::is_sorted(inputs_, {}, path_of)) return std::nullopt;
      std::ranges::sort(order, {}, path_of);
    }
    return std::ranges::find(order, inputs_.front()) - order.begin();
  }

  // The target is visited most often. If only two take turns, it is the one that comes first.
  [[nodiscard]] Choice likeliest(Targets targets) const {
    std::map<int, int> visits;
    for (int place = 0; place < size(); ++place) {
      if (starts_visit(targets, place)) ++visits[targets[place]];
    }
    const bool take_turns = visits.size() == 2;
    std::erase_if(visits,
                  [&](const auto& each) { return is_named_off(info(each.first).source_name); });
    std::vector<int> best;
    int most = 0;
    for (const auto& [target, count] : visits) most = std::max(most, count);
    for (const auto& [target, count] : visits) {
      if (take_turns || count == most) best.push_back(target);
    }
    if (best.size() < 2) return {std::move(targets), best.empty() ? 0 : best.front()};
    const std::optional<int> unread = unread_at_start();
    return {std::move(targets), best[unread.value_or(0) % 2], !unread};
  }

  const io::RunRecord& record_;
  Pointings pointings_;
  std::vector<int> inputs_;
  std::vector<std::uint32_t> places_;  // their pointings
};

}  // namespace

Roles roles_in_cadence(const io::RunRecord& record, const std::string& target) {
  const Sequence sequence{record};
  const Choice named = sequence.choose(sequence.by_name(), target);
  const Choice pointed = sequence.choose(sequence.by_pointing(), target);
  if (named.changes() == 0 && pointed.changes() == 0) {
    throw io::InputError{
        "neither source names nor pointings tell the OFF scans of this cadence from the ON scans; "
        "name them with `off`"};
  }
  // Where names and pointings disagree, the order decides: ON and OFF take turns.
  const bool by_pointing = pointed.changes() > named.changes();
  const Choice& chosen = by_pointing ? pointed : named;
  if (target.empty()) sequence.require_one_target(chosen);
  const std::vector<bool> off = chosen.off_places();
  const std::vector<bool> other = (by_pointing ? named : pointed).off_places();
  Roles roles{std::vector<bool>(record.inputs.size()), chosen.may_be_swapped};
  for (int place = 0; place < sequence.size(); ++place)
    roles.is_off[sequence.input(place)] = off[place];
  if (off == other || named.changes() == 0 || pointed.changes() == 0) return roles;

  const auto odd = static_cast<int>(std::ranges::mismatch(off, other).in1 - off.begin());
  if (named.changes() == pointed.changes()) {
    io::refuse_file(sequence.info(odd).path,
                    "its source name and its pointing disagree on whether it is an ON scan; name "
                    "the OFF scans with `off`");
  }
  roles.warning = fmt::format("{}: its {} and its place in the cadence make it {}, despite its {}",
                              sequence.info(odd).path.string(), by_pointing ? "pointing" : "name",
                              off[odd] ? "OFF" : "ON", by_pointing ? "name" : "pointing");
  return roles;
}

void mark_off_scans(const Roles& roles, io::RunRecord& record) {
  for (std::size_t input = 0; input < roles.is_off.size(); ++input)
    record.inputs[input].off_source = roles.is_off[input];
}

std::string scan_table(const io::RunRecord& record) {
  const Pointings pointings{record};
  std::string table;
  for (int number = 0; const Scan& scan : pointings.scans()) {
    if (scan.inputs.empty()) continue;
    const io::RecordingInfo& info = record.inputs[scan.inputs.front()].info;
    std::string line = fmt::format("Scan {}: {:<3}  {}", ++number, scan.is_off ? "OFF" : "ON",
                                   info.path.filename().string());
    if (scan.inputs.size() > 1) line += fmt::format(" and {} more", scan.inputs.size() - 1);
    if (!info.source_name.empty()) line += fmt::format(" ({})", io::trim(info.source_name));
    table += io::printable(line) + '\n';
  }
  for (const io::InputRecord& input : record.inputs) {
    if (!was_opened(input))
      table += "Not read: " + io::printable(input.info.path.filename().string()) + '\n';
  }
  return table;
}

}  // namespace multibeam::scans
