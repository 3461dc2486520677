#pragma once

#include <span>
#include <string>

#include "io/recording.h"

// What `multibeam info` prints about a recording. `first_samples` are those of its first stream.
namespace multibeam::io {

std::string describe_recording(const RecordingInfo& info, std::span<const Sample> first_samples);

// One JSON object. What is unknown is null.
std::string recording_json(const RecordingInfo& info, std::span<const Sample> first_samples);

}  // namespace multibeam::io
