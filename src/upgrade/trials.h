#pragma once

#include "io/results/run_record.h"

// What results of earlier releases lack, worked out as they are read.
namespace multibeam::upgrade {

// A workload that records no trials gets those of its plan, which is made again.
io::RunRecord with_trials(io::RunRecord record);

}  // namespace multibeam::upgrade
