#pragma once

#include <vector>

#include "src/tracks/trace.h"

namespace multibeam::tracks {

// What brought a row about.
struct Cause {
  std::uint32_t signal;  // the row that it is a copy of, or itself
  float residual;        // the excess that stronger rows do not account for
};

// CLEAN, applied to the rows of one beam. From each is subtracted what the residuals of the rows
// before it leak into it. If the rest is what noise would give, it joins the signal that explains
// most. `rows_in_all` bounds the effort, where these are a part of a flood.
std::vector<Cause> clean(std::vector<Trace> strongest_first, std::size_t rows_in_all = 0);

}  // namespace multibeam::tracks
