#pragma once

#include <filesystem>
#include <string>

#include "io/results/run_record.h"

// What a file of detections or candidates holds, in words.
namespace multibeam::io {

// Its times, its band if that is only a part of a filterbank's, and its share if that is under 1.
std::string extent_text(const Omission& omission, const InputRecord& input);

// Both read the file through, and throw InputError.
std::string describe_result(const std::filesystem::path& path);  // lines for people
std::string result_json(const std::filesystem::path& path);      // counts, and the whole record

}  // namespace multibeam::io
