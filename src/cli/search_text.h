#pragma once

#include <string>

#include "src/search/search.h"

// What `search` prints.
namespace multibeam::cli {

std::string forecast_text(const search::Forecast& forecast);
std::string summary_text(const search::Outcome& outcome, const std::string& output);
std::string profile_text(const search::Outcome& outcome, double wall_s);
std::string profile_json(const search::Outcome& outcome, double wall_s);

// Logs the first few parts that were not searched, leaving out those that were not selected.
void warn_of_omissions(const io::RunRecord& record);

}  // namespace multibeam::cli
