#include "src/bench/recovery.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "io/error.h"
#include "io/text.h"
#include "kernels/noise.h"
#include "src/bench/recovery_scans.h"
#include "src/sift/sifter.h"
#include "src/simulate/filterbank.h"
#include "src/simulate/simulate.h"

namespace multibeam::bench {
namespace {

struct Tally {
  std::vector<int> recovered;  // by cell
  std::vector<int> survived;   // of those, with no flag
  int others = 0;              // clean candidates that are no tone's
  io::RunRecord record;        // of one search
};

void require_fitting_width(const RecoveryOptions& options, const simulate::Scene& scene) {
  if (options.width_hz == 0 && options.profile) {
    throw io::InputError{"`line_profile` needs a `width_hz` above 0"};
  }
  if (options.width_hz > 0 && !scene.power) {
    throw io::InputError{
        "`width_hz` needs a filterbank; add `filterbank=true`, or name one as `recording`"};
  }
}

// The scenes of one round, and what a search of them gave.
struct Observation {
  std::vector<simulate::Scene> scenes;
  io::RunRecord record;
  std::vector<io::Detection> detections;
};

std::vector<io::Candidate> sifted(const Observation& observation, bool look_again) {
  const auto open = [&](int input) -> cutout::InputFiles::Opened {
    const simulate::Scene& scene = observation.scenes[input];
    if (scene.power) return {.filterbank = simulate::make_filterbank(scene)};
    return {source::open_source(simulate::make_recording(scene))};
  };
  return sift::sift_rows(observation.record, observation.detections,
                         {.look_again = look_again, .open_input = open});
}

// Each round is sifted as a search of its own, so that false_alarms means what it would there.
void score_round(const RecoveryOptions& options, std::span<const Scan> scans, const Round& round,
                 const Observation& observation, Tally& tally) {
  const double center_hz = scans.front().scene.info.center_frequency_hz.front();
  std::vector<bool> found(round.size());
  for (io::Candidate& candidate : sifted(observation, options.cadence)) {
    if (!(candidate.false_alarms < options.most_false_alarms)) continue;
    candidate.time_s += scans[candidate.input].later_s;
    const auto trial = std::ranges::find_if(round, [&](const Trial& other) {
      return is_recovery_of(candidate, other.tone, center_hz);
    });
    if (trial == round.end()) {
      tally.others += candidate.flags.empty() ? 1 : 0;
    } else if (!found[trial - round.begin()]) {
      found[trial - round.begin()] = true;
      ++tally.recovered[trial->cell];
      tally.survived[trial->cell] += candidate.flags.empty() ? 1 : 0;
    }
  }
}

search::Request request_for(const RecoveryOptions& options, const simulate::Scene& scene,
                            double duration_s) {
  search::Request request = options.request;
  request.preset = request.preset.value_or("quick");  // not a work unit's own header
  request.selection = {.time_s = search::Range{0, duration_s}, .beams = {"0"}};
  if (scene.info.center_frequency_hz.size() > 1) {
    const double center_hz = scene.info.center_frequency_hz.front();
    const double reach_hz = scene.info.sample_rate_hz / 2;
    request.selection.frequency_hz = {center_hz - reach_hz, center_hz + reach_hz};
  }
  if (options.cadence && scene.power && !request.settings.keys.contains("cadence")) {
    request.settings.add("cadence", "true");
  }
  return request;
}

// Several rounds go into one run, which keeps every core or a GPU busy.
void run_rounds(const RecoveryOptions& options, std::span<const Scan> scans, double duration_s,
                std::span<const Round> rounds, std::size_t first_round, search::Observer observer,
                Tally& tally) {
  search::Request request = request_for(options, scans.front().scene, duration_s);
  std::vector<Observation> observations;
  for (const Round& round : rounds) {
    Observation& observation = observations.emplace_back();
    for (const Scan& scan : scans) {
      simulate::Scene& scene = observation.scenes.emplace_back(planted(round, scan, scans.front()));
      scene.seed =
          kernels::derive_seed(options.seed, first_round * scans.size() + request.inputs.size());
      search::Input& input = request.inputs.emplace_back(search::Input{scene.info.path});
      if (scene.power) {
        input.filterbank = simulate::make_filterbank(scene);
      } else {
        input.recording = simulate::make_recording(scene);
      }
    }
  }
  observer.found = [&](std::span<const io::Detection> rows) {
    for (const io::Detection& row : rows) {
      observations.at(row.input / scans.size()).detections.emplace_back(row).input %=
          std::ssize(scans);
    }
  };
  const search::Outcome outcome = search::run(request, observer);
  auto input = outcome.record.inputs.begin();
  for (std::size_t round = 0; round < rounds.size(); ++round) {
    io::RunRecord& record = observations[round].record = outcome.record;
    record.inputs.clear();
    for (const Scan& scan : scans) record.inputs.emplace_back(*input++).off_source = scan.is_off;
    score_round(options, scans, rounds[round], observations[round], tally);
    tally.record = record;
  }
}

Report tabulate(const RecoveryOptions& options, const Tally& tally, std::size_t rounds) {
  Report report{.benchmark = "recovery",
                .device = tally.record.device,
                .method = fmt::format("{} tones of each strength at each drift, in {} searches, "
                                      "seed {}",
                                      options.trials, rounds, options.seed),
                .columns = {{"drift_hz_s", "drift\n±Hz/s", 3},
                            {"cn0_hz", "C/N0\nHz", 2},
                            {"injected", "injected"},
                            {"recovered", "recovered"},
                            {"recovered_percent", "recovered\n%", 1}}};
  if (options.cadence) {
    report.columns.push_back({"survived", "survived\nsifting"});
    report.columns.push_back({"survived_percent", "survived\n%", 1});
  }
  report.columns.push_back({"limit_cn0_hz", "stated limit\nHz", 2});
  const sift::Calibration& calibration = options.calibration;
  if (calibration.sefd_jy > 0) report.columns.push_back({"flux_w_m2", "flux\nW/m²", -1});
  if (calibration.distance_pc > 0) report.columns.push_back({"eirp_w", "EIRP\nW", -1});
  std::size_t cell = 0;
  double flagged = 0;
  for (const double drift_hz_s : options.drifts_hz_s) {
    // The stated limit is that of a narrow tone.
    const std::optional<double> limit_cn0_hz =
        options.width_hz > 0 ? std::nullopt : sift::limit_cn0_hz(tally.record, drift_hz_s);
    for (const double cn0_hz : options.strengths_cn0_hz) {
      const double count = tally.recovered[cell];
      const double clean = tally.survived[cell++];
      const double trials = options.trials;
      flagged += count - clean;
      auto& row = report.rows.emplace_back();
      row = {drift_hz_s, cn0_hz, trials, count, 100 * count / trials};
      if (options.cadence) row.insert(row.end(), {clean, 100 * clean / trials});
      row.insert(row.end(), {limit_cn0_hz.value_or(io::not_applicable),
                             calibration.flux_w_m2(cn0_hz), calibration.eirp_w(cn0_hz)});
      row.resize(report.columns.size());
    }
  }
  const char* const plotted = options.cadence ? "survived_percent" : "recovered_percent";
  report.plots = {{.title = "Tones recovered, by strength",
                   .x_label = "C/N0 (Hz)",
                   .y_label = "recovered (%)",
                   .series = report.series_by("drift_hz_s", "±{} Hz/s", "cn0_hz", plotted)},
                  {.title = "Tones recovered, by drift",
                   .x_label = "drift (±Hz/s)",
                   .y_label = "recovered (%)",
                   .series = report.series_by("cn0_hz", "{} Hz", "drift_hz_s", plotted)}};
  report.facts = {{{"flagged", "recovered, but flagged as interference"}, flagged},
                  {{"other_candidates_per_search", "other clean candidates in a search", 2},
                   tally.others / static_cast<double>(rounds)}};
  return report;
}

}  // namespace

Report recovery(RecoveryOptions options, const search::Observer& observer) {
  options.calibration.check();
  options.cadence |= options.backgrounds.size() > 1;
  const std::size_t most_rounds_in_a_run = options.cadence ? 1 : 32;  // each holds a recording open
  if (options.drifts_hz_s.empty()) {
    options.drifts_hz_s =
        options.cadence ? std::vector{0.1, 1.0, 4.0} : std::vector{0.0, 1.0, 4.0, 10.0};
  }
  const std::vector<Scan> scans = empty_scans(options);
  const simulate::Scene& scene = scans.front().scene;
  require_fitting_width(options, scene);
  if (options.strengths_cn0_hz.empty()) options.strengths_cn0_hz = usual_strengths(options, scene);
  const double usual_s = io::time_span_s(scene.power ? scene.info : simulate::Scene{}.info);
  const double duration_s =
      std::min(options.duration_s > 0 ? options.duration_s : usual_s, io::time_span_s(scene.info));
  const std::vector<Round> rounds =
      deal_rounds(options, scene, duration_s, scans.back().later_s + duration_s);
  const std::vector<int> cells(options.drifts_hz_s.size() * options.strengths_cn0_hz.size());
  Tally tally{cells, cells};
  for (std::size_t first = 0; first < rounds.size(); first += most_rounds_in_a_run) {
    const std::size_t count = std::min(most_rounds_in_a_run, rounds.size() - first);
    search::Observer part;
    if (observer.progress) {
      part.progress = [&](search::Progress progress) {
        progress.share = (first + progress.share * count) / rounds.size();
        observer.progress({.share = progress.share});
      };
    }
    run_rounds(options, scans, duration_s, std::span{rounds}.subspan(first, count), first, part,
               tally);
  }
  Report report = tabulate(options, tally, rounds.size());
  const std::string what = options.width_hz > 0
                               ? "Lines of " + io::frequency_text(options.width_hz) + " and"
                               : "Tones of";
  report.title =
      fmt::format("{} {:.4g} s recovered from {} by the {} preset", what, duration_s,
                  (options.cadence ? "the cadence of " : "") + scene.info.path.filename().string(),
                  tally.record.preset);
  return report;
}

}  // namespace multibeam::bench
