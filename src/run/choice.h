#pragma once

#include "src/run/search.h"

// Settles a run's settings before it is planned, so that nothing later changes what is sought.
namespace multibeam::run {

// The request with its `choice` made. For a `budget_s`, that is the most sensitive search that is
// expected to take no longer. It is made once: other ranks hear it from rank 0, and a resumed run
// reads it in its journal. Throws io::InputError if no search is that quick.
Request settled(const OpenSearch& open, Request request, const Observer& observer);

}  // namespace multibeam::run
