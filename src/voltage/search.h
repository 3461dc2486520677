#pragma once

#include "src/run/search.h"
#include "src/voltage/layout/layout.h"

namespace multibeam::voltage {

// Cuts one recording into blocks, and may give its source other settings. Throws io::InputError.
using LayOut = Layout (*)(run::Source& source, const io::RecordingInfo& info,
                          const run::Request& request);

// The coherent search of recordings. Each block is one task.
std::unique_ptr<run::Search> open_search(const run::Request& request, const run::Observer& observer,
                                         LayOut lay_out);

}  // namespace multibeam::voltage
