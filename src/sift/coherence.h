#pragma once

#include <functional>
#include <span>

#include "src/cutout/input_files.h"
#include "src/sift/lead.h"

namespace multibeam::sift {

// Measures the leads of formed beams in each antenna, for coherent_ratio and the flag incoherent.
void judge_coherence(std::span<Lead> leads, const io::RunRecord& record, cutout::InputFiles& files,
                     const std::function<void()>& poll);

}  // namespace multibeam::sift
