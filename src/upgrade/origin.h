#pragma once

#include "io/detection.h"
#include "io/results/run_record.h"

// The origins of rows from before that column, worked out from what those releases stored.
namespace multibeam::upgrade {

// Of a row from a search of voltages.
io::Origin origin_of(const io::Detection& row);

// It leaves alone a row that states its origin.
void add_origin(io::Detection& row, const io::RunRecord& record);

}  // namespace multibeam::upgrade
