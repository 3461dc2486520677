#pragma once

#include <filesystem>
#include <map>
#include <string>
#include <string_view>

// A quantity for each target, from a table that a person keeps. docs/sift.md has the format.
namespace multibeam::io {

// The same for "HIP 39826", "hip39826" and "HIP_39826".
std::string target_key(std::string_view name);

// By target_key().
using TargetTable = std::map<std::string, double>;

// These throw InputError.
TargetTable read_sefds_jy(const std::filesystem::path& path);
TargetTable read_distances_pc(const std::filesystem::path& path);

}  // namespace multibeam::io
