#pragma once

#include <cstdint>
#include <string>

#include "src/survey/database.h"

// What a survey's observations say about each other's candidates. The outcome does not depend on
// the order in which they came. docs/survey.md has the rules.
namespace multibeam::survey {

// Local transmitters keep their frequencies to about this from day to day. No gate may narrow as
// the survey grows, or more data could make a line clean again.
inline constexpr double returning_hz = 100;

// After its candidates were added to the index.
void compare_with_others(Database& index, std::int64_t observation);

// Takes its candidates out, and judges again those that they bore on.
void forget(Database& index, std::int64_t observation);

// SQL for the id of a line at another target that rules out the candidate `c`, or NULL.
std::string line_elsewhere_sql();

}  // namespace multibeam::survey
