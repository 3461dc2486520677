#pragma once

#include <span>
#include <string>

#include "io/spectra/filterbank.h"

// What `multibeam info` prints about a filterbank. `first_power` starts its first row.
namespace multibeam::io {

std::string describe_filterbank(const FilterbankInfo& info, std::span<const float> first_power);

// One JSON object. What is unknown is null.
std::string filterbank_json(const FilterbankInfo& info, std::span<const float> first_power);

}  // namespace multibeam::io
