#pragma once

#include <optional>
#include <string>
#include <string_view>

// Numbers as other countries write them, in tables and in the names of files.
namespace multibeam::io {

// The number as to_number() takes it: "1 420,5", "1.420,5" and "1,420.5" all give "1420.5". The one
// mark of "1,420" has two readings; it is decimal if it is among `decimal_marks`. Nothing for what
// has two readings, or is no number.
std::optional<std::string> ungrouped(std::string_view digits, std::string_view decimal_marks);

}  // namespace multibeam::io
