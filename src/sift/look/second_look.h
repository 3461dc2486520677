#pragma once

#include "src/cutout/input_files.h"
#include "src/sift/coverage.h"
#include "src/sift/signals.h"

namespace multibeam::sift {

// Goes back to the recordings for every signal that could reach the shortlist, whichever scans were
// called ON. It fits each line where it was found, and seeks it along its path in the scans and
// beams that gave no detection.
void look_again(Signals& signals, const Coverage& coverage, cutout::InputFiles& files);

}  // namespace multibeam::sift
