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
constexpr std::size_t most_bursts = 256;
constexpr std::size_t most_other_scans = 8;
constexpr int most_other_beams = 6;
constexpr double most_spectra = 1 << 14;

constexpr double noise_bins = 48;  // on each side of the track
constexpr double spectra_around_a_burst = 65;
constexpr double vaguest_path_bins = 16;  // beyond this error, a look would have too many trials

enum class Place : std::uint8_t { own, around, on_scan, off_scan, beam };

struct Look {
  Lead* lead;
  Place place;
  std::uint32_t pointing;
  tracks::Sighting expected;
};

class Plan {
 public:
  Plan(const io::RunRecord& record, Pointings& pointings)
      : record_{record}, pointings_{pointings} {}

  void add(Lead& lead) {
    const Trace& head = lead.head;
    if (!head.is_steady()) {
      add({&lead, Place::around, head.pointing, head.sighting()},
          std::max<double>(head.duration_s, spectra_around_a_burst / head.bin_hz));
    }
    if (!lead.path) return;
    add({&lead, Place::own, head.pointing, head.sighting()}, head.duration_s);
    if (pointings_.input(head.pointing).info.antennas == 0) add_beams(lead);
    const tracks::Path path = lead.lasting.size() > 1
                                  ? *lead.path
                                  : tracks::Path{head.sighting(), tracks::sky_curvature_hz_s2};
    std::multimap<double, Look> scans;  // by how vague the path is there
    for (int input = 0; input < std::ssize(record_.inputs); ++input) {
      if (const auto look = look_at_scan(lead, path, input)) {
        scans.emplace(look->expected.frequency_error_hz, *look);
      }
    }
    const std::size_t end = looks.size() + most_other_scans;
    for (const auto& [error_hz, look] : scans) {
      if (looks.size() == end || error_hz > vaguest_path_bins * head.bin_hz) break;
      add(look, head.duration_s);
    }
  }

  std::vector<Look> looks;
  std::vector<cutout::PatchRequest> requests;

 private:
  void add(const Look& look, double duration_s) {
    const double bin_hz = look.lead->head.bin_hz;
    const io::InputRecord& input = pointings_.input(look.pointing);
    const double time_s = look.expected.time_s - pointings_.start_s(look.pointing);
    const double spectrum_s = input.filterbank ? input.filterbank->row_s : 1 / bin_hz;
    const double half_s = std::min(duration_s, most_spectra * spectrum_s) / 2;
    looks.push_back(look);
    requests.push_back(
        {static_cast<int>(pointings_.input_index(look.pointing)),
         pointings_.beam(look.pointing),
         {.track = {time_s, look.expected.frequency_hz, look.expected.drift_hz_s},
          .time_s = {std::max(time_s - half_s, 0.0),
                     std::min(time_s + half_s, io::time_span_s(input.info))},
          .bin_hz = bin_hz,
          .half_width_hz = noise_bins * bin_hz + 3 * look.expected.frequency_error_hz,
          .tapered = look.place == Place::around}});
  }

  void add_beams(Lead& lead) {
    const Trace& head = lead.head;
    const auto beams = static_cast<int>(pointings_.input(head.pointing).info.beams.size());
    for (int step = 1, added = 0; step < beams && added < most_other_beams; ++step) {
      const std::uint32_t pointing = pointings_.add(lead.row.input, (lead.row.beam + step) % beams);
      if (std::ranges::count(lead.lit_pointings, pointing) > 0) continue;
      add({&lead, Place::beam, pointing, head.sighting()}, head.duration_s);
      ++added;
    }
  }

  // At the end of the scan that is nearest to the lead.
  std::optional<Look> look_at_scan(Lead& lead, const tracks::Path& path, int input) {
    const io::InputRecord& scan = record_.inputs[input];
    const Trace& head = lead.head;
    if (scan.info.beams.empty() || scan.info.segments.empty()) return {};
    const std::uint32_t pointing =
        pointings_.add(input, lead.row.beam < std::ssize(scan.info.beams) ? lead.row.beam : 0);
    const double start_s = pointings_.start_s(pointing);
    const double span_s = io::time_span_s(scan.info);
    const double half_s = std::min<double>(head.duration_s, span_s) / 2;
    const double time_s = start_s + std::clamp(head.time_s - start_s, half_s, span_s - half_s);
    const double apart_s = std::abs(time_s - head.time_s);
    if (!(apart_s <= tracks::longest_parabola_s) ||
        pointings_.input_index(pointing) != std::size_t(input)) {
      return {};
    }
    const tracks::Sighting expected = path.at(time_s);
    if (!cutout::channel_of(scan.info, expected.frequency_hz, time_s - start_s)) return {};
    if (scan.off_source) return Look{&lead, Place::off_scan, pointing, expected};
    // Another recording of the same time is another beam.
    if (start_s == pointings_.start_s(head.pointing) &&
        std::ranges::count(lead.lit_pointings, pointing) == 0) {
      return Look{&lead, Place::beam, pointing, head.sighting()};
    }
    if (lead.is_in_scan(start_s, pointings_) || !pointings_.same_target(head.pointing, pointing))
      return {};
    return Look{&lead, Place::on_scan, pointing, expected};
  }

  const io::RunRecord& record_;
  Pointings& pointings_;
};

// What the other scans and beams show of one lead.
struct Findings {
  double off_scans = 0;
  double off_evidence = 0;  // the sum of -ln(chance)
  std::set<double> on_starts_s;
  std::vector<std::uint32_t> beams;
};

// A row's track is only as fine as the search's trials, and a tone that lies beside it loses power.
cutout::SpectrogramRequest centered(const cutout::Patch& patch, cutout::SpectrogramRequest sky) {
  const cutout::Spectrogram first = fine_spectrogram(patch, sky);
  if (const std::optional<Parabola> fit = fit_parabola(first)) {
    sky.track.frequency_hz +=
        fit->offset_hz + fit->drift_hz_s * (sky.track.time_s - first.time_s.middle());
    sky.track.drift_hz_s += fit->drift_hz_s;
  }
  return sky;
}

void measure(Lead& lead, const cutout::Spectrogram& patch) {
  const std::optional<Parabola> fit = fit_parabola(patch);
  // The follow-up has measured a fainter or more curved tone than the fit can.
  const double sag_hz = std::abs(lead.row.curvature_hz_s2) * std::pow(lead.head.duration_s, 2) / 8;
  if (!fit || lead.head.stray_hz > 0 || lead.row.is_only_coherent() ||
      sag_hz > most_sag_bins * lead.head.bin_hz)
    return;
  if (std::isnan(lead.row.curvature_hz_s2)) lead.row.curvature_hz_s2 = fit->curvature_hz_s2;
  // The search has measured all the power of these, and their sidelobes would raise the noise.
  if (!lead.head.removed) lead.cn0_hz = fit->excess * lead.head.bin_hz;
}

void conclude(Lead& lead, Findings found, const Pointings& pointings) {
  // Fisher's method.
  if (found.off_evidence > 0 && statistics::log_chance_of_sum(found.off_scans, found.off_evidence) <
                                    std::log(tracks::chance_of_false_look)) {
    lead.row.flags.insert(io::Flag::off_source);
  }
  lead.row.on_scans += static_cast<std::int32_t>(found.on_starts_s.size());
  if (found.beams.empty()) return;
  lead.row.beams += static_cast<std::int32_t>(found.beams.size());
  std::ranges::copy_if(
      lead.lit_pointings, std::back_inserter(found.beams), [&](std::uint32_t pointing) {
        return pointings.start_s(pointing) == pointings.start_s(lead.head.pointing);
      });
  if (pointings.rule_out_sky(found.beams, lead.head.duration_s)) {
    lead.row.flags.insert(io::Flag::multibeam);
  }
}

}  // namespace

void look_again(std::span<Lead> leads, const io::RunRecord& record, Pointings& pointings,
                cutout::InputFiles& files, const std::function<void()>& poll) {
  std::vector<Lead*> chosen, bursts;
  for (Lead& lead : leads) {
    if (lead.is_absorbed() || !lead.row.flags.empty() || lead.row.significance <= 0) continue;
    if (lead.path) {
      chosen.push_back(&lead);
    } else if ((lead.head.is_spike() || lead.head.is_carrier()) && bursts.size() < most_bursts) {
      bursts.push_back(&lead);
    }
  }
  std::ranges::stable_sort(chosen, std::greater{}, [](const Lead* lead) {
    return std::pair{lead->row.on_scans, lead->row.significance};
  });
  chosen.resize(std::min(chosen.size(), most_leads));
  Plan plan{record, pointings};
  for (Lead* lead : chosen) plan.add(*lead);
  for (Lead* lead : bursts) plan.add(*lead);

  std::vector<std::optional<cutout::Spectrogram>> patches(plan.requests.size());
  cutout::cut_patches(
      plan.requests, files, poll, [&](std::size_t index, const cutout::Patch& patch) {
        const bool is_measured = plan.looks[index].place == Place::own && !patch.filterbank;
        const cutout::SpectrogramRequest& sky = plan.requests[index].sky;
        patches[index] = fine_spectrogram(patch, is_measured ? centered(patch, sky) : sky);
      });
  std::map<Lead*, Findings> findings;
  auto look = plan.looks.begin();
  for (const auto& patch : patches) {
    const auto& [lead, place, pointing, expected] = *look++;
    if (!patch) continue;
    if (place == Place::own) {
      measure(*lead, *patch);
      continue;
    }
    if (place == Place::around) {
      const Trace& head = lead->head;
      const double start_s = head.start_s() - pointings.start_s(pointing);
      if (is_part_of_a_wide_event(*patch, {start_s, start_s + head.duration_s}))
        lead->row.flags.insert(io::Flag::broadband);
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
    if (place == Place::on_scan && seen) found.on_starts_s.insert(pointings.start_s(pointing));
    if (place == Place::beam && seen && too_strong_for_a_sidelobe) found.beams.push_back(pointing);
  }
  for (auto& [lead, found] : findings) conclude(*lead, std::move(found), pointings);
}

}  // namespace multibeam::sift
