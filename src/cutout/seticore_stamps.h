#pragma once

#include <set>
#include <span>

#include "io/output_file.h"
#include "io/results/candidates.h"
#include "src/cutout/input_files.h"

namespace multibeam::cutout {

// Writes the spectra of every antenna around each candidate, in the order given, as seticore's
// .stamps. Returns how many it wrote, and adds to `damage` why any part could not be read.
std::size_t write_seticore_stamps(std::span<const io::Candidate> candidates, InputFiles& files,
                                  io::OutputFile& output, std::set<std::string>& damage);

}  // namespace multibeam::cutout
