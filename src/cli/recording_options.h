#pragma once

#include "io/recording.h"
#include "src/cli/command.h"

namespace multibeam::cli {

// Adds --sample-rate, --center-frequency and the other options that say what a recording does not.
// `overrides` must live as long as the command.
void add_recording_options(Command& command, io::RecordingOverrides& overrides);

// Logs each of the recording's warnings after its name.
void log_warnings(const io::RecordingInfo& info);

}  // namespace multibeam::cli
