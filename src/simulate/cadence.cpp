#include "src/simulate/cadence.h"

#include <algorithm>

#include "io/time.h"
#include "kernels/noise.h"
#include "src/simulate/filterbank_scene.h"

namespace multibeam::simulate {
namespace {

void point_away(io::RecordingInfo& info) {
  constexpr double away_deg = 2;
  info.source_name += "_OFF";
  for (io::Beam& beam : info.beams) {
    if (beam.dec_deg) *beam.dec_deg += *beam.dec_deg > 0 ? -away_deg : away_deg;
  }
}

Signal seen_later(Signal signal, double later_s) {
  signal.offset_hz += signal.drift_hz_s * later_s;
  signal.time_s -= later_s;
  signal.start_s = std::max(signal.start_s - later_s, 0.0);
  signal.end_s -= later_s;
  return signal;
}

}  // namespace

std::vector<Scene> scans_of(const Scene& scene) {
  if (!scene.cadence) return {scene};
  const double scan_s = io::time_span_s(scene.info);
  const io::UtcTime start = scene.info.start_time.value_or(io::parse_time("2025-01-01"));
  // Each scan has a seed of its own, and all must show the same lines and teeth.
  const std::vector<Signal> signals = scene.power ? single_signals(scene) : scene.signals;
  std::vector<Scene> scans;
  for (int index = 0; index < scene.cadence->scans; ++index) {
    const double later_s = index * (scan_s + scene.cadence->gap_s);
    const bool on = index % 2 == 0;
    Scene& scan = scans.emplace_back(scene);
    scan.cadence = std::nullopt;
    scan.seed = kernels::derive_seed(scene.seed, index);
    io::RecordingInfo& info = scan.info;
    info.start_time = io::time_after(start, later_s);
    if (info.source_name.empty()) info.source_name = "simulated";
    if (!on) point_away(info);
    if (scan.power) {
      scan.power->info.start_time = info.start_time;
      scan.power->info.source_name = info.source_name;
      scan.power->info.dec_deg = info.beams[0].dec_deg;
    }
    scan.signals.clear();
    for (const Signal& signal : signals) {
      const bool seen = signal.scans == Scans::all || (signal.scans == Scans::on) == on;
      if (seen && signal.end_s > later_s && signal.start_s < later_s + scan_s) {
        scan.signals.push_back(seen_later(signal, later_s));
      }
    }
  }
  return scans;
}

}  // namespace multibeam::simulate
