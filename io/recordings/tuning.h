#pragma once

#include <memory>

#include "io/recording.h"

// Recordings whose samples are shifted in frequency as they are read.
namespace multibeam::io {

// Real samples in which f lies at the centre less f, as ordinary ones from half the rate lower.
std::unique_ptr<Recording> mirror_sideband(std::unique_ptr<Recording> recording);

// Undoes runs of small retunes, as of a receiver that follows a Doppler shift, so that each run is
// one segment at its middle tuning. The oscillator is taken to keep its phase. A recording with no
// such run is returned as it is.
std::unique_ptr<Recording> undo_small_retunes(std::unique_ptr<Recording> recording);

}  // namespace multibeam::io
