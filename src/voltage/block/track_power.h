#pragma once

#include <deque>
#include <vector>

#include "io/detection.h"
#include "kernels/device.h"
#include "src/engine/plan.h"

// The power in a block's samples along a carrier's track. Rows are in the engine's frame.
namespace multibeam::voltage {

struct TrackPower {
  kernels::Device& device;
  const engine::BlockShape& shape;
  const kernels::Complex* samples;  // [polarization][sample]

  // The power on the track in each run of `length` samples within the row's own time, in units of
  // the noise and as a mean over the polarisations.
  [[nodiscard]] std::vector<double> along(const io::Detection& row, std::int64_t length) const;
  // See Detection::steadiness. NaN if the track has too few spectra to tell.
  [[nodiscard]] double steadiness_of(const io::Detection& carrier) const;
};

// Each steadiness takes a pass over the block, so a flood is cut off below this power.
double least_power_to_measure(const std::deque<io::Detection>& rows);

}  // namespace multibeam::voltage
