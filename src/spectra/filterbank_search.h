#pragma once

#include <memory>

#include "src/run/search.h"

namespace multibeam::spectra {

// Whether the inputs hold a filterbank, and no voltages. Throws io::InputError.
bool are_filterbanks(const run::Request& request);

// The de-drift search of filterbanks. Throws io::InputError.
std::unique_ptr<run::Search> open_search(const run::Request& request,
                                         const run::Observer& observer);

}  // namespace multibeam::spectra
