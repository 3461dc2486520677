#pragma once

namespace multibeam::cli {

// Call it first. Afterwards no file can take the place of a closed standard stream, a limit or a
// closed pipe makes a write fail rather than end the process, and a signal that does end it leaves
// no partial output.
void prepare_process();

// Throws io::MachineError if any of standard output was lost.
void finish_standard_output();

}  // namespace multibeam::cli
