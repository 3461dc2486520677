#pragma once

#include <string>

#include "io/recording.h"
#include "io/settings/settings.h"

// A journal of version 2 knows its run by checksums of these two texts. They hold only the keys
// that records and settings had then, so that such a journal resumes when keys have been added.
namespace multibeam::upgrade {

std::string journal2_text(const io::RecordingInfo& info, const io::RecordingOverrides& overrides);
std::string journal2_text(const io::Settings& settings);

}  // namespace multibeam::upgrade
