#pragma once

#include "src/cutout/input_files.h"
#include "src/sift/row_store.h"
#include "src/sift/signals.h"

namespace multibeam::sift {

// Measures the signals of formed beams in each antenna, for coherent_ratio and the flag incoherent.
void judge_coherence(Signals& signals, const RowStore& rows, cutout::InputFiles& files);

}  // namespace multibeam::sift
