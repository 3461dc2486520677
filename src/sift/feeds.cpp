#include "src/sift/feeds.h"

#include <algorithm>
#include <cmath>
#include <numbers>
#include <tuple>

#include "io/time.h"

namespace multibeam::sift {
namespace {

// For each input, the first that is the same recording.
std::vector<std::size_t> first_uses(const io::RunRecord& record) {
  std::map<std::tuple<std::filesystem::path, std::string, bool>, std::size_t> seen;
  std::vector<std::size_t> first;
  for (const io::InputRecord& input : record.inputs) {
    const std::string part =
        input.info.work_unit ? input.info.work_unit->name : input.overrides.dataset.value_or("");
    const std::size_t own = first.size();
    first.push_back(
        input.info.path.empty()
            ? own
            : seen.try_emplace({input.info.path, part, input.off_source}, own).first->second);
  }
  return first;
}

double separation_deg(double ra_a, double dec_a, double ra_b, double dec_b) {
  constexpr double radian = std::numbers::pi / 180;
  const auto haversine = [](double deg) { return std::pow(std::sin(deg * radian / 2), 2); };
  const double sum = haversine(dec_a - dec_b) +
                     std::cos(dec_a * radian) * std::cos(dec_b * radian) * haversine(ra_a - ra_b);
  return 2 * std::asin(std::sqrt(std::min(sum, 1.0))) / radian;
}

}  // namespace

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

Feeds::Feeds(const io::RunRecord& record) : record_{record}, first_use_{first_uses(record)} {}

std::uint32_t Feeds::add(const io::Detection& row) {
  const std::size_t input = first_use_[row.input];
  const auto [place, is_new] =
      numbers_.try_emplace({input, row.beam}, static_cast<std::uint32_t>(feeds_.size()));
  if (is_new) {
    const io::RecordingInfo& info = record_.inputs[input].info;
    Feed& feed = feeds_.emplace_back(Feed{input, row.beam, row.ra_deg, row.dec_deg});
    if (row.beam >= 0 && row.beam < std::ssize(info.beams)) {
      feed.ra_deg = info.beams[row.beam].ra_deg.value_or(row.ra_deg);
      feed.dec_deg = info.beams[row.beam].dec_deg.value_or(row.dec_deg);
    }
  }
  return place->second;
}

std::optional<double> Feeds::clearance_deg(std::uint32_t a, std::uint32_t b) const {
  const double apart_deg =
      separation_deg(feeds_[a].ra_deg, feeds_[a].dec_deg, feeds_[b].ra_deg, feeds_[b].dec_deg);
  const std::optional<double>& width_a = input(a).info.beam_width_deg;
  const std::optional<double>& width_b = input(b).info.beam_width_deg;
  if (std::isnan(feeds_[a].ra_deg + feeds_[a].dec_deg + feeds_[b].ra_deg + feeds_[b].dec_deg) ||
      !width_a || !width_b) {
    return {};
  }
  return apart_deg - (*width_a + *width_b) / 2;
}

bool Feeds::same_target(std::uint32_t a, std::uint32_t b) const {
  return a == b || (feeds_[a].beam == feeds_[b].beam && clearance_deg(a, b).value_or(0) <= 0);
}

bool Feeds::rule_out_sky(std::span<const std::uint32_t> feeds, double within_s) const {
  // Beams that might have swept over one source, or whose places are unknown, are only counted.
  std::size_t doubtful_pairs = 0;
  for (std::size_t i = 0; i < feeds.size(); ++i) {
    for (std::size_t j = 0; j < i; ++j) {
      const std::optional<double> clearance = clearance_deg(feeds[i], feeds[j]);
      const double swept_deg = input(feeds[i]).info.slew_deg_s * within_s;
      if (clearance && *clearance > swept_deg) return true;
      if (!clearance || *clearance > 0) ++doubtful_pairs;
    }
  }
  return doubtful_pairs >= 3;
}

}  // namespace multibeam::sift
