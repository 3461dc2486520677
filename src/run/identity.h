#pragma once

#include <string>

#include "src/run/search.h"

// What a run is, in the lines of io/results/fingerprint.h.
namespace multibeam::run {

// Of one of a run's `inputs`. It reads from the files. Empty for samples that are not in a file.
std::string fingerprint_of(const Source& source, const Selection& selection, std::size_t inputs);

// The fingerprints in `record`, and what else gives the numbers of tasks their meaning. The last
// line is the cut into blocks.
std::string identity_of(const Search& search, const io::RunRecord& record);

// The identity that a journal of version 2 holds, after its first line.
std::string journal2_identity_of(const Search& search, const Request& request);

}  // namespace multibeam::run
