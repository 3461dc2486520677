#pragma once

#include <nlohmann/json.hpp>

#include "src/report/contents.h"

// What a page shows, in the form that its scripts draw.
namespace multibeam::report {

nlohmann::json json_of(const Contents& contents);
nlohmann::json json_of(const Card& card);
nlohmann::json json_of(const io::Candidate& row);
nlohmann::json inputs_of(const io::RunRecord& record);

}  // namespace multibeam::report
