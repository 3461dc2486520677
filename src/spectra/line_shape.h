#pragma once

#include "src/spectra/piece.h"

// The width and the power of a wide line, from its profile.
namespace multibeam::spectra {

struct LineShape {
  double width_channels = 0;  // at half power, without the blur
  double power = 0;           // over the noise's mean, as if it were all in one channel
};

// That of the flat, Gaussian or Lorentzian line which fits the profile best, or between those that
// fit about as well.
LineShape shape_of(const Profile& profile, double filter_width_channels);

}  // namespace multibeam::spectra
