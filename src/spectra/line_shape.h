#pragma once

#include "src/spectra/piece.h"

namespace multibeam::spectra {

struct LineShape {
  double width_channels = 0;  // at half power, without the blur
  double power = 0;           // over the noise's mean, as if it were all in one channel
};

// That of the flat, Gaussian or Lorentzian line which fits the profile best.
LineShape shape_of(const Profile& profile, double filter_width_channels);

}  // namespace multibeam::spectra
