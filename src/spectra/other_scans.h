#pragma once

#include <memory>
#include <optional>
#include <span>

#include "io/detection.h"
#include "src/spectra/chance.h"

// Finds lines that are too faint for one scan, by following its peaks into the other scans of its
// target. docs/filterbanks.md has the method.
namespace multibeam::spectra {

struct OtherScan {
  std::shared_ptr<const io::Filterbank> filterbank;
  double later_s = 0;  // than the start of the scan whose peaks are followed
};

// What one scan must show of a line, for it to be followed.
Threshold threshold_to_follow(const Threshold& of_rows);

// Gives the row the score of all the scans together, if they reach `least_sigmas` and that is
// higher than its own. The score allows for the tracks that were tried, so noise reaches it no more
// often than it does a row's own.
void follow_into(std::span<const OtherScan> others, const io::Filterbank& own, double least_sigmas,
                 io::Detection& row);

}  // namespace multibeam::spectra
