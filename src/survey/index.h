#pragma once

#include "src/survey/database.h"
#include "src/survey/store.h"

namespace multibeam::survey {

// The store's index, with all that the store holds by now. One that is missing, damaged or of
// another version is built again.
Database open_index(const Store& store);

}  // namespace multibeam::survey
