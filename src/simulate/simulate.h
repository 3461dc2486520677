#pragma once

#include <memory>
#include <vector>

#include "io/recording.h"
#include "src/simulate/scene.h"

namespace multibeam::simulate {

// The scene as a recording whose samples are made as they are read, so it may be of any length.
// A sample is the same however the reads are cut. The noise has a mean power of 1.
std::unique_ptr<io::Recording> make_recording(const Scene& scene);

// The signals on top of any recording. Strengths are relative to the noise measured around each.
std::unique_ptr<io::Recording> inject(std::shared_ptr<io::Recording> background,
                                      std::vector<Signal> signals, std::uint64_t seed);

// The whole of one beam's first channel as [polarization][sample], which is what an engine takes.
std::vector<io::Sample> beam_samples(const Scene& scene, int beam = 0);

}  // namespace multibeam::simulate
