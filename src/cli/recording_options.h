#pragma once

#include "io/recording.h"
#include "src/cli/command.h"

namespace multibeam::cli {

// Adds --sample-rate, --center-frequency and the other options that say what a recording does not.
// `overrides` must live as long as the command.
void add_recording_options(Command& command, io::RecordingOverrides& overrides);

}  // namespace multibeam::cli
