#pragma once

#include <cstddef>
#include <filesystem>
#include <string_view>

namespace multibeam::io {

inline constexpr std::size_t longest_json_bytes = std::size_t{1} << 30;
inline constexpr int deepest_json = 64;

// Throws InputError if the text is past either limit, since copying and printing JSON recurse.
// Other faults are left to the caller's own parse.
void require_json_limits(std::string_view text, const std::filesystem::path& origin);

}  // namespace multibeam::io
