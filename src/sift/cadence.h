#pragma once

#include <string>
#include <vector>

#include "io/results/run_record.h"

namespace multibeam::sift {

// Marks as off_source each scan that is not of the target, which is the earliest scan's if `target`
// is empty. Throws io::InputError if ON and OFF cannot be told apart.
void mark_off_scans(io::RunRecord& record, const std::string& target);

// One line for each ON scan whose band no OFF scan covers.
std::vector<std::string> unguarded_bands(const io::RunRecord& record);

}  // namespace multibeam::sift
