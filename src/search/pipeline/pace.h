#pragma once

#include <cstdint>

#include "src/search/layout/effort.h"
#include "src/search/pipeline/allotment.h"

namespace multibeam::search {

// All that a run has to do.
struct Labour {
  Effort effort;
  std::int64_t blocks = 0;
  double read_samples = 0;
  double channelised_samples = 0;
};

// An estimate. The processor is timed for a few milliseconds, and a GPU goes by its data sheet.
double seconds_for(const Labour& labour, const Allotment& allotment);

}  // namespace multibeam::search
