#pragma once

#include <functional>

#include "src/cutout/input_files.h"
#include "src/report/contents.h"

namespace multibeam::report {

// The searched bands, those with the best candidates first, each with a waterfall if its recording
// can be had. A long recording is sampled, so the time taken does not grow with its length.
std::vector<Band> survey_bands(const Contents& contents, cutout::InputFiles& files,
                               const std::function<void()>& poll);

}  // namespace multibeam::report
