#pragma once

#include <memory>
#include <string>
#include <vector>

#include "src/search/layout/layout.h"
#include "src/search/search.h"

namespace multibeam::search {

// One recording of a run.
struct Source {
  Input input;            // its recording is open only if it came so, or is the run's only one
  io::Settings settings;  // as asked
  Layout layout;
  std::vector<int> beams;  // those selected, ascending
  std::string failure;     // why it cannot be searched; its layout then has only the path

  [[nodiscard]] bool under_own_header() const {
    return failure.empty() && layout.recipes.front().shape.work_unit_rules;
  }
};

// Expands folders, and opens and lays out each recording. One that fails is kept, with its
// failure, unless they all do.
std::vector<Source> open_sources(const Request& request, const Observer& observer);

}  // namespace multibeam::search
