#pragma once

#include <nlohmann/json_fwd.hpp>

#include "src/cutout/input_files.h"
#include "src/sift/signals.h"

// What a sift saw in the recordings, kept for a later sift of the same rows that must do without
// some of them. It is a JSON object with an entry for each signal.
namespace multibeam::sift {

// After the second look. What `notes` says of the recordings that are gone is taken as seen again,
// and then it is brought up to date.
void exchange_notes(Signals& signals, cutout::InputFiles& files, nlohmann::json& notes);

}  // namespace multibeam::sift
