#pragma once

#include "kernels/slab/levels.h"
#include "src/spectra/chance.h"

namespace multibeam::spectra {

// What one slab answers for.
struct Wanted {
  Threshold threshold;
  double widest_channels = 0;
  kernels::slab::Span own;   // channels at the middle time
  bool starts_band = false;  // so what lies before `own` is wanted too
  bool ends_band = false;
  int rows = 0;
  double channel_hz = 0;
};

// One transmitter. Of a comb or a modulated carrier, the figures are those of its strongest line.
struct Signal {
  kernels::slab::Track track;  // whose width is the line's own
  Strength strength;
  double power = 0;  // over the noise's mean, as if it were all in one channel
  double steadiness = 0;
  int pieces = 1;
  int lines = 1;
  double spacing_channels = 0;
};

}  // namespace multibeam::spectra
