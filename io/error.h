#pragma once

#include <stdexcept>

namespace multibeam::io {

// The user can mend it. The message is one line: the file, the cause and what to do.
struct InputError : std::runtime_error {
  using std::runtime_error::runtime_error;
};

// The disk, the memory or a device failed. Any other exception is treated the same way.
struct MachineError : std::runtime_error {
  using std::runtime_error::runtime_error;
};

}  // namespace multibeam::io
