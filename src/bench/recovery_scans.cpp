#include "src/bench/recovery_scans.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "io/error.h"
#include "io/time.h"
#include "src/scans/cadence.h"
#include "src/simulate/cadence.h"
#include "src/simulate/filterbank_scene.h"

namespace multibeam::bench {
namespace {

// Noise, or the real recording's description, with no signals yet.
simulate::Scene empty_scene(const RecoveryOptions& options,
                            const std::filesystem::path& background) {
  simulate::Scene scene{.background = background,
                        .background_overrides = options.request.overrides};
  if (io::is_filterbank(background)) {
    simulate::describe_power_background(scene);
    return scene;
  }
  if (options.filterbank) {
    if (!background.empty() || options.polarizations != 1 ||
        options.request.overrides.sample_rate_hz) {
      throw io::InputError{
          "`filterbank=true` makes its own noise; leave out `recording`, `polarizations` and "
          "`sample_rate_hz`"};
    }
    scene = simulate::parse_scene("[filterbank]", "noise");
    scene.info.path = "simulated power";
    return scene;
  }
  if (!background.empty()) {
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

std::vector<simulate::Scene> empty_scenes(const RecoveryOptions& options) {
  std::vector<simulate::Scene> scenes;
  scenes.reserve(options.backgrounds.size());
  for (const std::filesystem::path& path : options.backgrounds)
    scenes.push_back(empty_scene(options, path));
  if (!scenes.empty()) return scenes;
  simulate::Scene noise = empty_scene(options, {});
  if (!options.cadence) return {noise};
  noise.cadence.emplace();
  scenes = simulate::scans_of(noise);
  for (int number = 0; simulate::Scene & scene : scenes) {
    scene.info.path = fmt::format("{}, scan {}", noise.info.path.string(), ++number);
    if (scene.power) scene.power->info.path = scene.info.path;
  }
  return scenes;
}

}  // namespace

std::vector<Scan> empty_scans(const RecoveryOptions& options) {
  std::vector<Scan> all;
  io::RunRecord record;
  for (simulate::Scene& scene : empty_scenes(options)) {
    record.inputs.push_back({.info = scene.info});
    all.push_back({std::move(scene)});
  }
  if (!options.cadence) return all;
  const scans::Roles roles = scans::roles_in_cadence(record);
  for (std::size_t input = 0; input < all.size(); ++input) all[input].is_off = roles.is_off[input];
  std::ranges::stable_sort(all, {}, [](const Scan& scan) { return scan.scene.info.start_time; });
  for (Scan& scan : all) {
    scan.later_s = io::seconds_between(all[0].scene.info.start_time.value(),
                                       scan.scene.info.start_time.value());
  }
  return all;
}

simulate::Scene planted(const Round& round, const Scan& scan, const Scan& first) {
  simulate::Scene scene = scan.scene;
  if (scan.is_off) return scene;
  const double retuned_hz =
      scene.info.center_frequency_hz.front() - first.scene.info.center_frequency_hz.front();
  for (const Trial& trial : round) {
    scene.signals.emplace_back(trial.tone).offset_hz +=
        trial.tone.drift_hz_s * scan.later_s - retuned_hz;
  }
  return scene;
}

}  // namespace multibeam::bench
