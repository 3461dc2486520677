#pragma once

#include <string>
#include <vector>

#include "io/results/run_record.h"

// Tells the ON scans of a cadence from its OFF scans.
namespace multibeam::scans {

struct Roles {
  std::vector<bool> is_off;     // by input
  bool may_be_swapped = false;  // the scans are parted rightly, but either part may be the target's
  std::string warning;          // if names and pointings disagree
};

// By times, pointings and names together. `target` is a source's name, or empty. Throws
// io::InputError if the inputs are not one cadence.
Roles roles_in_cadence(const io::RunRecord& record, const std::string& target = {});

void mark_off_scans(const Roles& roles, io::RunRecord& record);

// A line for each scan, with its number and its role.
std::string scan_table(const io::RunRecord& record);

}  // namespace multibeam::scans
