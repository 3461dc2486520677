#pragma once

#include <functional>
#include <nlohmann/json_fwd.hpp>

#include "src/survey/store.h"

// The pictures of a survey's shortlist, which outlast the recordings. Each observation has a file
// with a line of JSON for each candidate.
namespace multibeam::survey {

// Once its candidates are written. If a recording is gone, the pictures of the `earlier`
// observations are kept. Recordings are also sought in `folders`.
void store_pictures(const Store& store, const std::string& key,
                    const std::vector<std::string>& earlier,
                    const std::vector<std::filesystem::path>& folders,
                    const std::function<void()>& poll);

// What card.js needs to draw a row of list_candidates().
nlohmann::json card_of(const Store& store, const nlohmann::json& listed);

}  // namespace multibeam::survey
