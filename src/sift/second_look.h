#pragma once

#include <functional>
#include <span>

#include "src/cutout/input_files.h"
#include "src/sift/lead.h"

namespace multibeam::sift {

// Goes back to the recordings for the first of the clean leads. It fits each line where it was
// found, and seeks it along its path in the scans and beams that gave no detection.
void look_again(std::span<Lead> leads, const io::RunRecord& record, Pointings& pointings,
                cutout::InputFiles& files, const std::function<void()>& poll);

}  // namespace multibeam::sift
