#pragma once

#include <span>

// Whether the power along a track lasts. docs/interference.md gives the method.
namespace multibeam::tracks {

// From the power above the noise in each spectrum: near 1 for a tone that lasts, and near 0 for a
// track that owes its power to a moment. NaN if there are too few spectra to tell.
double steadiness_of(std::span<const double> excess);

}  // namespace multibeam::tracks
