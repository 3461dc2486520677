#pragma once

#include <filesystem>
#include <string>

// What a file of detections or candidates holds. Both read it through, and throw InputError.
namespace multibeam::io {

std::string describe_result(const std::filesystem::path& path);  // lines for people
std::string result_json(const std::filesystem::path& path);      // counts, and the whole record

}  // namespace multibeam::io
