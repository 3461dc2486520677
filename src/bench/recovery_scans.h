#pragma once

#include <vector>

#include "src/bench/recovery_trials.h"

// The scans that `bench recovery` plants its tones in: one, or those of a cadence.
namespace multibeam::bench {

struct Scan {
  simulate::Scene scene;  // with no signals yet
  double later_s = 0;     // than the first
  bool is_off = false;
};

// In the order of time. Throws io::InputError.
std::vector<Scan> empty_scans(const RecoveryOptions& options);

// Its scene, with the tones where they have drifted to since the first scan.
simulate::Scene planted(const Round& round, const Scan& scan, const Scan& first);

}  // namespace multibeam::bench
