#pragma once

#include <string>

namespace multibeam {

// "0.1.0 (commit 1a2b3c4)", as results record it.
std::string program_version();

// That, and a line each on the engines and the libraries.
std::string version_report();

}  // namespace multibeam
