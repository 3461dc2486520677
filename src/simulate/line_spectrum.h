#pragma once

#include <span>

#include "src/simulate/scene.h"

namespace multibeam::simulate {

// A part of a row in which a line's centre moves evenly. Places and lengths are in channels.
struct Sweep {
  double middle = 0;
  double travel = 0;
  double power = 0;
};

// Sets the mean power that unwindowed FFTs show of a line, in the channels from `first_channel` on.
// `width` is in channels, at half power. A channel's value does not depend on which others are set.
void fill_line_spectrum(LineProfile profile, double width, std::span<const Sweep> sweeps,
                        double first_channel, std::span<double> powers);

// Far from a line of unit power, a channel at a distance x holds about this over x², between the
// crests and the troughs of the sidelobes.
double wing_strength(LineProfile profile, double width);

}  // namespace multibeam::simulate
