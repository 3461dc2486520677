#pragma once

#include <span>
#include <vector>

#include "src/spectra/track.h"

// Taking a signal out of the pixels, so that what lies beside it or crosses it can be seen.
namespace multibeam::spectra {

// What was taken out along one track. A line that is wide, or wanders, comes out in several pieces.
struct Piece {
  Track track;
  std::vector<RowSum> sums;     // of each row, before it was taken out
  std::vector<double> powers;   // of each row, in sigmas of one pixel
  std::vector<Channels> taken;  // of each row
  Channels span;                // of all that was changed
};

// Marks the track's own pixels as missing, and subtracts what the FFT leaks to either side of it.
Piece take_out(Pixels& pixels, const Track& track);

// Whether `later`, which was found after `earlier` was taken out, is more of the same line.
bool continues(const Piece& earlier, const Piece& later);

// Whether two pieces are the sidebands that a slow modulation puts close beside a carrier.
bool may_be_sideband(const Piece& carrier, const Piece& piece);
bool are_sidebands(const Piece& carrier, const Piece& one, const Piece& other);

// See io::Detection::steadiness.
double steadiness_of(const Piece& piece);

}  // namespace multibeam::spectra
