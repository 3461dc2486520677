#pragma once

#include "io/recording.h"
#include "io/settings/toml_value.h"
#include "src/simulate/scene.h"

namespace multibeam::simulate {

// One [[signal]] table. It throws io::InputError for a signal that the recording could not hold.
Signal read_signal(const io::TomlValue& table, const io::RecordingInfo& info);

}  // namespace multibeam::simulate
