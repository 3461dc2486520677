#pragma once

#include "io/recording.h"

namespace multibeam::io {

// All that the header says about the recording.
RecordingInfo work_unit_info(const WorkUnitHeader& header);

// Where the beam pointed `time_s` after the first sample. The header must have pointings.
Beam beam_at(const WorkUnitHeader& header, double time_s);

// A search under a work unit's own settings takes its facts from the header. This carries over to
// `info.work_unit` whatever the user, or a converted copy's attributes, say differently.
void align_work_unit_header(RecordingInfo& info);

}  // namespace multibeam::io
