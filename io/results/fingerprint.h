#pragma once

#include <cstdint>
#include <filesystem>
#include <string>
#include <string_view>

#include "io/results/run_record.h"

// What decides the rows of one input: its files, overrides, settings and selection. It is a line
// for each thing that may change, with its name, a tab and a digest.
namespace multibeam::io {

std::string fingerprint_line(std::string_view subject, std::string_view state);

// The lines for a recording's files and the way they are read. Files count by their size and
// content. Of more than `most_read_bytes`, pieces spread through them are read, and their time of
// change stands in for the rest.
std::string fingerprint_of_files(const InputRecord& input, std::int64_t most_read_bytes);

// "the settings changed", or empty if nothing did.
std::string change_between(std::string_view earlier, std::string_view later);
// The same without times of change, for runs that may each have had a copy of the files.
std::string change_between_copies(std::string_view earlier, std::string_view later);

// All inputs' fingerprints in a few words, for a file that has no room for a record. Empty if they
// have none.
inline constexpr std::string_view mark_prefix = "multibeam search ";
std::string fingerprint_mark(const RunRecord& record);

}  // namespace multibeam::io
