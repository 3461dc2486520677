#pragma once

#include <string>
#include <vector>

namespace multibeam::cli {

// A value on the command line, with its option: "--output", or a bare word for a positional one.
struct Argument {
  std::string option;
  std::string value;
};

// Throws io::InputError if an output would replace a file that any other argument leads to.
void require_outputs_apart(const std::vector<Argument>& arguments);

}  // namespace multibeam::cli
