#pragma once

#include "src/voltage/search.h"

// SETI@home's search. A work unit is one block, with the settings, the band and the pointing that
// its header gives, under the client's own rules. src/voltage takes all that as plain data.
namespace multibeam::work_unit {

// A voltage::LayOut. With a preset, a work unit is cut up like any recording and keeps only its
// pointing. Other recordings are cut up as usual.
voltage::Layout lay_out(run::Source& source, const io::RecordingInfo& info,
                        const run::Request& request);

}  // namespace multibeam::work_unit
