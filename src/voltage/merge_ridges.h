#pragma once

#include <cstddef>
#include <span>
#include <vector>

#include "src/voltage/merge_rules.h"

namespace multibeam::voltage {

// A line that curves passes the carrier threshold along every tangent, so its detections form a
// ridge in the plane of frequency and drift. For carriers given strongest first, this gives the
// index of the summit that each belongs to. A summit must rise over the saddle that joins it to a
// higher one by more than noise could lift it.
std::vector<std::size_t> summits_of(std::span<const Trace> carriers, const MergeRules& rules);

}  // namespace multibeam::voltage
