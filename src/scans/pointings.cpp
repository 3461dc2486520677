#include "src/scans/pointings.h"

#include <algorithm>
#include <cmath>
#include <tuple>

#include "io/time.h"
#include "src/scans/targets.h"
#include "src/tracks/constants.h"

namespace multibeam::scans {
namespace {

// For each input, the first that is the same recording.
std::vector<std::size_t> first_uses(const io::RunRecord& record) {
  std::map<std::tuple<std::filesystem::path, std::string, bool>, std::size_t> seen;
  std::vector<std::size_t> first;
  for (const io::InputRecord& input : record.inputs) {
    const std::string part =
        io::piece_name(input.info).value_or(input.overrides.dataset.value_or(""));
    const std::size_t own = first.size();
    first.push_back(
        input.info.path.empty()
            ? own
            : seen.try_emplace({input.info.path, part, input.off_source}, own).first->second);
  }
  return first;
}

std::vector<double> start_times_s(const io::RunRecord& record) {
  std::optional<io::UtcTime> earliest;
  for (const io::InputRecord& input : record.inputs) {
    const std::optional<io::UtcTime>& start = input.info.start_time;
    if (start && (!earliest || *start < *earliest)) earliest = start;
  }
  const std::vector<std::size_t> first = first_uses(record);
  constexpr double far_s = 1e7;
  std::vector<double> times_s;
  for (const io::InputRecord& input : record.inputs) {
    const std::optional<io::UtcTime>& start = input.info.start_time;
    times_s.push_back(start && earliest ? io::seconds_between(*earliest, *start)
                                        : -far_s * static_cast<double>(first[times_s.size()] + 1));
  }
  return times_s;
}

}  // namespace

Pointings::Pointings(const io::RunRecord& record)
    : record_{record}, first_use_{first_uses(record)}, starts_s_{start_times_s(record)} {
  const auto untimed = std::ranges::find_if(record.inputs, [](const io::InputRecord& input) {
    return !input.info.start_time && was_opened(input);
  });
  if (untimed != record.inputs.end()) first_untimed_ = &*untimed;
  list_scans();
}

void Pointings::list_scans() {
  std::map<std::pair<double, bool>, std::vector<int>> together;
  for (int input = 0; const io::InputRecord& each : record_.inputs) {
    if (was_opened(each)) together[{starts_s_[input], each.off_source}].push_back(input);
    ++input;
  }
  scan_of_input_.resize(record_.inputs.size());
  for (auto& [key, inputs] : together) {
    Scan scan{key.first, key.second, 0, std::move(inputs)};
    for (const int input : scan.inputs) scan_of_input_[input] = scans_.size();
    if (!scans_.empty()) {
      const Scan& last = scans_.back();
      const bool stays = last.is_off == scan.is_off &&
                         !point_apart(add(last.inputs.front(), 0), add(scan.inputs.front(), 0), 0);
      scan.visit = last.visit + (stays ? 0 : 1);
    }
    scans_.push_back(std::move(scan));
  }
  if (scans_.empty()) scans_.emplace_back();
  has_off_scans_ = std::ranges::any_of(scans_, &Scan::is_off);
  has_off_inputs_ = std::ranges::any_of(record_.inputs, &io::InputRecord::off_source);
}

std::uint32_t Pointings::add(const io::Detection& row) {
  const std::size_t input = first_use_[row.input];
  const auto [place, is_new] =
      numbers_.try_emplace({input, row.beam}, static_cast<std::uint32_t>(pointings_.size()));
  if (is_new) {
    const io::RecordingInfo& info = record_.inputs[input].info;
    Pointing& pointing =
        pointings_.emplace_back(Pointing{input, row.beam, row.ra_deg, row.dec_deg});
    if (row.beam >= 0 && row.beam < std::ssize(info.beams)) {
      pointing.ra_deg = info.beams[row.beam].ra_deg.value_or(row.ra_deg);
      pointing.dec_deg = info.beams[row.beam].dec_deg.value_or(row.dec_deg);
    }
  }
  return place->second;
}

double Pointings::band_hz(std::uint32_t pointing) const {
  const io::RecordingInfo& info = input(pointing).info;
  return info.sample_rate_hz * static_cast<double>(info.center_frequency_hz.size());
}

double Pointings::separation_deg(std::uint32_t a, std::uint32_t b) const {
  return scans::separation_deg({pointings_[a].ra_deg, pointings_[a].dec_deg},
                               {pointings_[b].ra_deg, pointings_[b].dec_deg});
}

std::optional<double> Pointings::clearance_deg(std::uint32_t a, std::uint32_t b) const {
  const double apart_deg = separation_deg(a, b);
  const std::optional<double>& width_a = input(a).info.beam_width_deg;
  const std::optional<double>& width_b = input(b).info.beam_width_deg;
  if (apart_deg == 0) return 0;  // the antennas of an array, however wide their beams
  if (std::isnan(apart_deg) || !width_a || !width_b) return {};
  return apart_deg - (*width_a + *width_b) / 2;
}

bool Pointings::point_apart(std::uint32_t a, std::uint32_t b, double within_s) const {
  return clearance_deg(a, b).value_or(separation_deg(a, b) - tracks::usual_beam_width_deg) >
         std::max(input(a).info.slew_deg_s, input(b).info.slew_deg_s) * within_s;
}

bool Pointings::same_target(std::uint32_t a, std::uint32_t b) const {
  return a == b || (pointings_[a].beam == pointings_[b].beam && is_off(a) == is_off(b) &&
                    !point_apart(a, b, 0));
}

bool Pointings::rule_out_sky(std::span<const std::uint32_t> pointings, double within_s) const {
  // Beams that might have swept over one source, or whose places are unknown, are only counted.
  std::size_t doubtful_pairs = 0;
  for (std::size_t i = 0; i < pointings.size(); ++i) {
    for (std::size_t j = 0; j < i; ++j) {
      const std::optional<double> clearance = clearance_deg(pointings[i], pointings[j]);
      const double swept_deg = input(pointings[i]).info.slew_deg_s * within_s;
      if (clearance && *clearance > swept_deg) return true;
      if (!clearance || *clearance > 0) ++doubtful_pairs;
    }
  }
  return doubtful_pairs >= 3;
}

}  // namespace multibeam::scans
