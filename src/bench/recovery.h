#pragma once

#include <cstdint>
#include <filesystem>
#include <limits>
#include <optional>
#include <vector>

#include "src/bench/report.h"
#include "src/search/search.h"
#include "src/sift/limits.h"
#include "src/simulate/scene.h"

namespace multibeam::bench {

struct RecoveryOptions {
  // How to search: the preset, the settings and the device. Its inputs are filled in.
  search::Request request;
  // A real recording or filterbank, or the scans of a cadence. Noise if there is none.
  std::vector<std::filesystem::path> backgrounds;
  std::vector<double> strengths_cn0_hz;  // empty: some around the limit, for the width
  std::vector<double> drifts_hz_s;       // empty: 0, 1, 4 and 10, or 0.1, 1 and 4 in a cadence
  int trials = 50;                       // tones of each strength at each drift
  double duration_s = 0;  // of each tone; 0: all of a filterbank, and up to 107 s of voltages
  int polarizations = 1;  // of the noise
  std::uint64_t seed = 1;
  // A candidate counts only if its false_alarms is below this.
  double most_false_alarms = std::numeric_limits<double>::infinity();
  bool filterbank = false;  // the noise is one coarse channel of Green Bank's finest product
  sift::Calibration calibration;
  double width_hz = 0;  // of each line, at half power; it needs a filterbank
  std::optional<simulate::LineProfile> profile;  // Gaussian, unless given
  bool cadence = false;  // the tones are in its ON scans, and must come through sifting
};

// Injects tones, searches, sifts, and gives the share that came back by strength and drift.
Report recovery(RecoveryOptions options, const search::Observer& observer = {});

}  // namespace multibeam::bench
