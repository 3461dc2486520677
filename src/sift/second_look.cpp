#include "src/sift/second_look.h"

#include <algorithm>
#include <cmath>
#include <map>
#include <set>

#include "src/cutout/track_patches.h"
#include "src/sift/patch_fit.h"
#include "src/statistics/gamma.h"
#include "src/tracks/constants.h"

namespace multibeam::sift {
namespace {

// These bound the reading, which takes most of the time.
constexpr std::size_t most_leads = 32;
constexpr std::size_t most_other_scans = 8;
constexpr int most_other_beams = 6;
constexpr double most_spectra = 1 << 14;

constexpr double noise_bins = 48;         // on each side of the track
constexpr double vaguest_path_bins = 16;  // beyond this error, a look would have too many trials

enum class Place : std::uint8_t { own, on_scan, off_scan, beam };

struct Look {
  Lead* lead;
  Place place;
  std::uint32_t feed;
  tracks::Sighting expected;
};

class Plan {
 public:
  Plan(const io::RunRecord& record, Feeds& feeds) : record_{record}, feeds_{feeds} {}

  void add(Lead& lead) {
    if (!lead.path) return;
    const Event& head = lead.head;
    add({&lead, Place::own, head.feed, sighting_of(head)}, head.duration_s);
    if (feeds_.input(head.feed).info.antennas == 0) add_beams(lead);
    const tracks::Path path = lead.lasting.size() > 1
                                  ? *lead.path
                                  : tracks::Path{sighting_of(head), tracks::sky_curvature_hz_s2};
    std::multimap<double, Look> scans;  // by how vague the path is there
    for (int input = 0; input < std::ssize(record_.inputs); ++input) {
      if (const auto look = look_at_scan(lead, path, input)) {
        scans.emplace(look->expected.frequency_error_hz, *look);
      }
    }
    const std::size_t end = looks.size() + most_other_scans;
    for (const auto& [error_hz, look] : scans) {
      if (looks.size() == end || error_hz > vaguest_path_bins * head.bandwidth_hz) break;
      add(look, head.duration_s);
    }
  }

  std::vector<Look> looks;
  std::vector<cutout::PatchRequest> requests;

 private:
  void add(const Look& look, double duration_s) {
    const double bin_hz = look.lead->head.bandwidth_hz;
    const io::InputRecord& input = feeds_.input(look.feed);
    const double time_s = look.expected.time_s - feeds_.start_s(look.feed);
    const double spectrum_s = input.filterbank ? input.filterbank->row_s : 1 / bin_hz;
    const double half_s = std::min(duration_s, most_spectra * spectrum_s) / 2;
    looks.push_back(look);
    requests.push_back(
        {static_cast<int>(feeds_.input_index(look.feed)),
         feeds_.beam(look.feed),
         {.track = {time_s, look.expected.frequency_hz, look.expected.drift_hz_s},
          .time_s = {std::max(time_s - half_s, 0.0),
                     std::min(time_s + half_s, io::time_span_s(input.info))},
          .bin_hz = bin_hz,
          .half_width_hz = noise_bins * bin_hz + 3 * look.expected.frequency_error_hz}});
  }

  void add_beams(Lead& lead) {
    const Event& head = lead.head;
    const auto beams = static_cast<int>(feeds_.input(head.feed).info.beams.size());
    for (int step = 1, added = 0; step < beams && added < most_other_beams; ++step) {
      const std::uint32_t feed = feeds_.add(lead.row.input, (lead.row.beam + step) % beams);
      if (std::ranges::count(lead.lit_feeds, feed) > 0) continue;
      add({&lead, Place::beam, feed, sighting_of(head)}, head.duration_s);
      ++added;
    }
  }

  // At the end of the scan that is nearest to the lead.
  std::optional<Look> look_at_scan(Lead& lead, const tracks::Path& path, int input) {
    const io::InputRecord& scan = record_.inputs[input];
    const Event& head = lead.head;
    if (scan.info.beams.empty() || scan.info.segments.empty()) return {};
    const std::uint32_t feed =
        feeds_.add(input, lead.row.beam < std::ssize(scan.info.beams) ? lead.row.beam : 0);
    const double start_s = feeds_.start_s(feed);
    const double span_s = io::time_span_s(scan.info);
    const double half_s = std::min<double>(head.duration_s, span_s) / 2;
    const double time_s = start_s + std::clamp(head.time_s - start_s, half_s, span_s - half_s);
    const double apart_s = std::abs(time_s - head.time_s);
    if (!(apart_s <= tracks::longest_parabola_s) ||
        feeds_.input_index(feed) != std::size_t(input)) {
      return {};
    }
    const tracks::Sighting expected = path.at(time_s);
    const double offset_hz = cutout::tuning_offset_hz(scan.info, time_s - start_s);
    if (!cutout::channel_of(scan.info, expected.frequency_hz - offset_hz)) return {};
    if (scan.off_source) return Look{&lead, Place::off_scan, feed, expected};
    if (lead.is_in_scan(start_s, feeds_) || !feeds_.same_target(head.feed, feed)) return {};
    return Look{&lead, Place::on_scan, feed, expected};
  }

  const io::RunRecord& record_;
  Feeds& feeds_;
};

// What the other scans and beams show of one lead.
struct Findings {
  double off_scans = 0;
  double off_evidence = 0;  // the sum of -ln(chance)
  std::set<double> on_starts_s;
  std::vector<std::uint32_t> beams;
};

void measure(Lead& lead, const cutout::Spectrogram& patch) {
  const std::optional<Parabola> fit = fit_parabola(patch);
  if (!fit || lead.head.wanders) return;
  if (std::isnan(lead.row.curvature_hz_s2)) lead.row.curvature_hz_s2 = fit->curvature_hz_s2;
  // The search has measured all the power of these, and their sidelobes would raise the noise.
  if (!lead.head.removed) lead.cn0_hz = fit->excess * lead.head.bandwidth_hz;
}

void conclude(Lead& lead, Findings found, const Feeds& feeds) {
  // Fisher's method.
  if (found.off_evidence > 0 && statistics::log_chance_of_sum(found.off_scans, found.off_evidence) <
                                    std::log(tracks::chance_of_false_look)) {
    lead.row.flags.insert(io::Flag::off_source);
  }
  lead.row.on_scans += static_cast<std::int32_t>(found.on_starts_s.size());
  if (found.beams.empty()) return;
  lead.row.beams += static_cast<std::int32_t>(found.beams.size());
  std::ranges::copy_if(lead.lit_feeds, std::back_inserter(found.beams), [&](std::uint32_t feed) {
    return feeds.input_index(feed) == feeds.input_index(lead.head.feed);
  });
  if (feeds.rule_out_sky(found.beams, lead.head.duration_s)) {
    lead.row.flags.insert(io::Flag::multibeam);
  }
}

}  // namespace

void look_again(std::span<Lead> leads, const io::RunRecord& record, Feeds& feeds,
                cutout::InputFiles& files, const std::function<void()>& poll) {
  std::vector<Lead*> chosen;
  for (Lead& lead : leads) {
    if (lead.path && !lead.is_absorbed() && lead.row.flags.empty() && lead.row.significance > 0) {
      chosen.push_back(&lead);
    }
  }
  std::ranges::stable_sort(chosen, std::greater{}, [](const Lead* lead) {
    return std::pair{lead->row.on_scans, lead->row.significance};
  });
  chosen.resize(std::min(chosen.size(), most_leads));
  Plan plan{record, feeds};
  for (Lead* lead : chosen) plan.add(*lead);

  std::map<Lead*, Findings> findings;
  auto look = plan.looks.begin();
  for (const auto& patch : cutout::cut_patches(plan.requests, record, files, poll)) {
    const auto& [lead, place, feed, expected] = *look++;
    if (!patch) continue;
    if (place == Place::own) {
      measure(*lead, *patch);
      continue;
    }
    const auto line = seek_line(*patch, expected.frequency_error_hz, expected.drift_error_hz_s);
    if (!line) continue;
    const bool too_strong_for_a_sidelobe =
        line->excess >= tracks::strongest_sidelobe * lead->head.excess;
    const bool seen = line->log_chance < std::log(tracks::chance_of_false_look);
    Findings& found = findings[lead];
    if (place == Place::off_scan) {
      ++found.off_scans;
      if (too_strong_for_a_sidelobe) found.off_evidence -= line->log_chance;
    }
    if (place == Place::on_scan && seen) found.on_starts_s.insert(feeds.start_s(feed));
    if (place == Place::beam && seen && too_strong_for_a_sidelobe) found.beams.push_back(feed);
  }
  for (auto& [lead, found] : findings) conclude(*lead, std::move(found), feeds);
}

}  // namespace multibeam::sift
