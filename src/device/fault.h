#pragma once

#include <exception>

namespace multibeam::device {

// Whether a GPU's kernels threw it. They know nothing of io::MachineError, which callers expect.
bool is_gpu_fault(const std::exception& error);

}  // namespace multibeam::device
