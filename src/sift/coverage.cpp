#include "src/sift/coverage.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <set>

#include "src/sift/limits.h"

namespace multibeam::sift {
namespace {

// Another program's table does not say where its band ends.
io::FrequencyMask band_of(const io::InputRecord& input) {
  if (input.info.format == io::hit_table_format) return io::FrequencyMask{{{-HUGE_VAL, HUGE_VAL}}};
  return io::FrequencyMask{bands_of(input)};
}

int beams_of(const io::InputRecord& input) {
  const std::vector<io::Beam>& beams = input.info.beams;
  const auto points_as_the_first = [&](const io::Beam& beam) {
    return beam.ra_deg && beam.ra_deg == beams[0].ra_deg && beam.dec_deg == beams[0].dec_deg;
  };
  if (std::ranges::all_of(beams, points_as_the_first)) return 1;
  return static_cast<int>(searched_beams(input).size());
}

// The ways to pick `scans` of those allowed, so that they lie in `runs` separate stretches.
double ways_to_pick(const std::vector<bool>& allowed, int scans, int runs) {
  // By the scans and the runs so far, and by whether the last was picked.
  using Ways = std::vector<std::vector<std::array<double, 2>>>;
  Ways ways(scans + 1, Ways::value_type(runs + 1));
  ways[0][0][0] = 1;
  for (const bool may_pick : allowed) {
    for (int count = scans; count >= 0; --count) {
      for (int run = 0; run <= runs; ++run) {
        auto& [left, picked] = ways[count][run];
        left += picked;
        picked = may_pick && count > 0 && run > 0
                     ? ways[count - 1][run][1] + ways[count - 1][run - 1][0]
                     : 0;
      }
    }
  }
  return ways[scans][runs][0] + ways[scans][runs][1];
}

}  // namespace

Coverage::Coverage(const Pointings& pointings) : pointings_{pointings} {
  for (const io::InputRecord& input : pointings.record().inputs) {
    bands_.push_back(band_of(input));
    beams_.push_back(beams_of(input));
    if (scans::was_opened(input))
      longest_scan_s_ = std::max(longest_scan_s_, io::time_span_s(input.info));
  }
}

Rows Coverage::scans_covering(const Trace& row) const {
  const std::span all = pointings_.scans();
  Rows covering;
  for (auto scan =
           std::ranges::lower_bound(all, row.time_s - tracks::longest_parabola_s - longest_scan_s_,
                                    {}, &scans::Scan::start_s);
       scan != all.end() && scan->start_s <= row.time_s + tracks::longest_parabola_s; ++scan) {
    const bool covers = std::ranges::any_of(scan->inputs, [&](int input) {
      const double end_s = scan->start_s + io::time_span_s(pointings_.record().inputs[input].info);
      const double nearest_s = std::clamp(row.time_s, scan->start_s, end_s);
      const bool has_band = row.is_echo()
                                ? !bands_[input].ranges().empty()
                                : bands_[input].contains(row.is_line() ? row.frequency_at(nearest_s)
                                                                       : row.frequency_hz);
      return has_band && std::abs(nearest_s - row.time_s) <= tracks::longest_parabola_s;
    });
    if (covers) covering.push_back(scan - all.begin());
  }
  return covering;
}

// Interference lasts, so it is far more often in neighbouring scans than in every other one. Only
// the patterns that have as many separate runs as an ON pattern can stand for that.
Labellings Coverage::labellings_of(const Trace& row, const Rows& shown) const {
  const auto is_off = [&](std::uint32_t scan) { return pointings_.scans()[scan].is_off; };
  Labellings found{.is_right = std::ranges::none_of(shown, is_off)};
  if (!pointings_.has_off_scans()) return found;
  std::vector<bool> on;
  int scans = 0, runs = 0;
  bool was_shown = false;
  for (const std::uint32_t scan : scans_covering(row)) {
    const bool is_shown = std::ranges::binary_search(shown, scan);
    on.push_back(!is_off(scan));
    scans += is_shown ? 1 : 0;
    runs += is_shown && !was_shown ? 1 : 0;
    was_shown = is_shown;
  }
  const auto on_scans = static_cast<int>(std::count(on.begin(), on.end(), true));
  found.off_scans = static_cast<int>(on.size()) - on_scans;
  if (found.off_scans == 0 || scans == 0 || scans > on_scans) return found;

  const auto [known, is_new] = shares_on_.try_emplace({on, scans, runs});
  if (is_new)
    known->second =
        ways_to_pick(on, scans, runs) / ways_to_pick(std::vector(on.size(), true), scans, runs);
  double share_of_all = 1;
  for (int scan = 0; scan < scans; ++scan)
    share_of_all *= (on_scans - scan) / static_cast<double>(on.size() - scan);
  // What is in all the ON scans and no other passes no wrong labelling.
  const bool is_whole = scans == on_scans;
  const auto odds_of = [](double share) { return share < 1 ? share / (1 - share) : 1; };
  found.off_weight = found.is_right ? 0 : odds_of(known->second);
  found.weight = is_whole ? found.off_weight : known->second;
  found.resolution = odds_of(share_of_all);
  return found;
}

int Coverage::beams_covering(const Trace& row) const {
  const std::vector<io::InputRecord>& inputs = pointings_.record().inputs;
  int beams = 0;
  std::set<std::filesystem::path> recordings;
  const std::vector<int>& together = pointings_.scans()[pointings_.scan(row.pointing)].inputs;
  if (together.size() == 1) return beams_[together.front()];
  for (const int input : together) {
    if (bands_[input].contains(row.frequency_hz) &&
        recordings.insert(inputs[input].info.path).second)
      beams += beams_[input];
  }
  return beams;
}

std::vector<std::string> Coverage::warnings() const {
  constexpr double most_unguarded = 0.1;  // Doppler tracking retunes a little from scan to scan
  constexpr std::size_t most_lines = 5;
  const std::vector<io::InputRecord>& inputs = pointings_.record().inputs;
  std::vector<io::FrequencyRange> off_bands;
  for (std::size_t input = 0; input < inputs.size(); ++input) {
    if (inputs[input].off_source)
      std::ranges::copy(bands_[input].ranges(), std::back_inserter(off_bands));
  }
  const io::FrequencyMask guarded{std::move(off_bands)};
  std::vector<std::string> lines;
  for (const io::InputRecord& input : inputs) {
    if (input.off_source || !pointings_.has_off_inputs() || lines.size() == most_lines) continue;
    const double unguarded = 1 - share_in(guarded, io::FrequencyMask{bands_of(input)});
    if (!(unguarded > most_unguarded)) continue;
    lines.push_back(fmt::format(
        "{}: no OFF scan covers {:.0f}% of its band, so its candidates there are unchecked",
        input.info.path.string(), 100 * unguarded));
  }
  return lines;
}

}  // namespace multibeam::sift
