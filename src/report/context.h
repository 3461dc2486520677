#pragma once

#include <functional>

#include "src/cutout/input_files.h"
#include "src/report/contents.h"

namespace multibeam::report {

// Adds to each card that has been drawn the pictures that leave the drift in: a wide view of its
// own scan, and all its scans over one range of frequencies.
void draw_context(Contents& contents, cutout::InputFiles& files, const std::function<void()>& poll);

}  // namespace multibeam::report
