#include "src/bench/recovery.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "io/error.h"
#include "io/text.h"
#include "kernels/noise.h"
#include "src/bench/recovery_trials.h"
#include "src/sift/sifter.h"
#include "src/simulate/filterbank.h"
#include "src/simulate/filterbank_scene.h"
#include "src/simulate/simulate.h"

namespace multibeam::bench {
namespace {

struct Tally {
  std::vector<int> recovered;  // by cell
  int flagged = 0;             // of those, as interference
  int others = 0;              // clean candidates that are no tone's
  io::RunRecord record;        // of one search
};

// Noise, or the real recording's description, with no signals yet.
simulate::Scene empty_scene(const RecoveryOptions& options) {
  simulate::Scene scene{.background = options.background,
                        .background_overrides = options.request.overrides};
  if (io::is_filterbank(options.background)) {
    simulate::describe_power_background(scene);
    return scene;
  }
  if (options.filterbank) {
    if (!options.background.empty() || options.polarizations != 1 ||
        options.request.overrides.sample_rate_hz) {
      throw io::InputError{
          "`filterbank=true` makes its own noise; leave out `recording`, `polarizations` and "
          "`sample_rate_hz`"};
    }
    scene = simulate::parse_scene("[filterbank]", "noise");
    scene.info.path = "simulated power";
    return scene;
  }
  if (!options.background.empty()) {
    scene.info = simulate::open_background(scene)->info;
    return scene;
  }
  io::RecordingInfo& info = scene.info;
  info.path = "noise";
  info.sample_rate_hz = options.request.overrides.sample_rate_hz.value_or(info.sample_rate_hz);
  info.polarizations = options.polarizations;
  const double usual_s = io::time_span_s(simulate::Scene{}.info);
  info.samples =
      std::llround((options.duration_s > 0 ? options.duration_s : usual_s) * info.sample_rate_hz);
  return scene;
}

void require_fitting_width(const RecoveryOptions& options, const simulate::Scene& scene) {
  if (options.width_hz == 0 && options.profile) {
    throw io::InputError{"`line_profile` needs a `width_hz` above 0"};
  }
  if (options.width_hz > 0 && !scene.power) {
    throw io::InputError{
        "`width_hz` needs a filterbank; add `filterbank=true`, or name one as `recording`"};
  }
}

// Each round is sifted as a search of its own, so that false_alarms means what it would there.
void score_round(const Round& round, const io::RunRecord& record,
                 const std::vector<io::Detection>& detections, double center_hz,
                 double most_false_alarms, Tally& tally) {
  std::vector<bool> found(round.size());
  for (const io::Candidate& candidate : sift::sift_rows(record, detections)) {
    if (!(candidate.false_alarms < most_false_alarms)) continue;
    const auto trial = std::ranges::find_if(round, [&](const Trial& other) {
      return is_recovery_of(candidate, other.tone, center_hz);
    });
    if (trial == round.end()) {
      tally.others += candidate.flags.empty() ? 1 : 0;
    } else if (!found[trial - round.begin()]) {
      found[trial - round.begin()] = true;
      ++tally.recovered[trial->cell];
      tally.flagged += candidate.flags.empty() ? 0 : 1;
    }
  }
}

// Several rounds go into one run, which keeps every core or a GPU busy.
void run_rounds(const RecoveryOptions& options, simulate::Scene scene, double duration_s,
                std::span<const Round> rounds, std::size_t first_round, search::Observer observer,
                Tally& tally) {
  search::Request request = options.request;
  request.preset = request.preset.value_or("quick");  // not a work unit's own header
  request.selection = {.time_s = search::Range{0, duration_s}, .beams = {"0"}};
  if (scene.info.center_frequency_hz.size() > 1) {
    const double center_hz = scene.info.center_frequency_hz.front();
    const double reach_hz = scene.info.sample_rate_hz / 2;
    request.selection.frequency_hz = {center_hz - reach_hz, center_hz + reach_hz};
  }
  for (const Round& round : rounds) {
    scene.seed = kernels::derive_seed(options.seed, first_round + request.inputs.size());
    scene.signals.clear();
    for (const Trial& trial : round) scene.signals.push_back(trial.tone);
    search::Input& input = request.inputs.emplace_back(search::Input{scene.info.path});
    if (scene.power) {
      input.filterbank = simulate::make_filterbank(scene);
    } else {
      input.recording = simulate::make_recording(scene);
    }
  }
  std::vector<std::vector<io::Detection>> detections(rounds.size());
  observer.found = [&](std::span<const io::Detection> rows) {
    for (const io::Detection& row : rows) detections.at(row.input).emplace_back(row).input = 0;
  };
  const search::Outcome outcome = search::run(request, observer);
  tally.record = outcome.record;
  for (std::size_t round = 0; round < rounds.size(); ++round) {
    tally.record.inputs = {outcome.record.inputs.at(round)};
    score_round(rounds[round], tally.record, detections[round],
                scene.info.center_frequency_hz.front(), options.most_false_alarms, tally);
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
  report.columns.push_back({"limit_cn0_hz", "stated limit\nHz", 2});
  const sift::Calibration& calibration = options.calibration;
  if (calibration.sefd_jy > 0) report.columns.push_back({"flux_w_m2", "flux\nW/m²", -1});
  if (calibration.distance_pc > 0) report.columns.push_back({"eirp_w", "EIRP\nW", -1});
  auto recovered = tally.recovered.begin();
  for (const double drift_hz_s : options.drifts_hz_s) {
    // The stated limit is that of a narrow tone.
    const std::optional<double> limit_cn0_hz =
        options.width_hz > 0 ? std::nullopt : sift::limit_cn0_hz(tally.record, drift_hz_s);
    for (const double cn0_hz : options.strengths_cn0_hz) {
      const double count = *recovered++;
      const double trials = options.trials;
      report.rows.push_back({drift_hz_s, cn0_hz, trials, count, 100 * count / trials,
                             limit_cn0_hz.value_or(io::not_applicable),
                             calibration.flux_w_m2(cn0_hz), calibration.eirp_w(cn0_hz)});
      report.rows.back().resize(report.columns.size());
    }
  }
  report.plots = {
      {.title = "Tones recovered, by strength",
       .x_label = "C/N0 (Hz)",
       .y_label = "recovered (%)",
       .series = report.series_by("drift_hz_s", "±{} Hz/s", "cn0_hz", "recovered_percent")},
      {.title = "Tones recovered, by drift",
       .x_label = "drift (±Hz/s)",
       .y_label = "recovered (%)",
       .series = report.series_by("cn0_hz", "{} Hz", "drift_hz_s", "recovered_percent")}};
  report.facts = {
      {{"flagged", "recovered, but flagged as interference"}, static_cast<double>(tally.flagged)},
      {{"other_candidates_per_search", "other clean candidates in a search", 2},
       tally.others / static_cast<double>(rounds)}};
  return report;
}

}  // namespace

Report recovery(RecoveryOptions options, const search::Observer& observer) {
  constexpr std::size_t most_rounds_in_a_run = 32;  // each holds a recording open
  options.calibration.check();
  const simulate::Scene scene = empty_scene(options);
  require_fitting_width(options, scene);
  if (options.strengths_cn0_hz.empty()) options.strengths_cn0_hz = usual_strengths(options, scene);
  const double usual_s = io::time_span_s(scene.power ? scene.info : simulate::Scene{}.info);
  const double duration_s =
      std::min(options.duration_s > 0 ? options.duration_s : usual_s, io::time_span_s(scene.info));
  const std::vector<Round> rounds = deal_rounds(options, scene, duration_s);
  Tally tally{std::vector<int>(options.drifts_hz_s.size() * options.strengths_cn0_hz.size())};
  for (std::size_t first = 0; first < rounds.size(); first += most_rounds_in_a_run) {
    const std::size_t count = std::min(most_rounds_in_a_run, rounds.size() - first);
    search::Observer part;
    if (observer.progress) {
      part.progress = [&](search::Progress progress) {
        progress.share = (first + progress.share * count) / rounds.size();
        observer.progress({.share = progress.share});
      };
    }
    run_rounds(options, scene, duration_s, std::span{rounds}.subspan(first, count), first, part,
               tally);
  }
  Report report = tabulate(options, tally, rounds.size());
  const std::string what = options.width_hz > 0
                               ? "Lines of " + io::frequency_text(options.width_hz) + " and"
                               : "Tones of";
  report.title = fmt::format("{} {:.4g} s recovered from {} by the {} preset", what, duration_s,
                             scene.info.path.filename().string(), tally.record.preset);
  return report;
}

}  // namespace multibeam::bench
