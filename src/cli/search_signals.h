#pragma once

#include <atomic>
#include <exception>
#include <string>
#include <thread>

#include "src/cli/command.h"

namespace multibeam::cli {

// The command line, quoted for a shell.
std::string command_as_typed();
// The same, with --resume. `has_resume` says that it is there already.
std::string resume_command(bool has_resume);

// Holds back Ctrl-C and SIGTERM in this thread and in those that it starts later, so that
// StopSignals can take them. Call it before any other thread exists.
void hold_stop_signals();

// Turns those signals into an orderly stop. If the run has not stopped a second later, the process
// ends anyway, which the journal is made to survive.
class StopSignals {
 public:
  struct Raised : std::exception {};

  // `farewell` is logged when a signal stops the run, unless it is empty.
  // With `patient`, only a second signal ends the process.
  StopSignals(std::string farewell, bool patient);

  [[nodiscard]] bool is_raised() const { return signal_ != 0; }
  void throw_if_raised() const;
  // Logs the farewell, once, and gives the exit status.
  ExitStatus announce();

 private:
  void watch(const std::stop_token& stop);

  std::string farewell_;
  bool patient_;
  std::atomic<int> signal_ = 0;
  std::atomic_flag announced_;
  std::jthread watcher_;
};

}  // namespace multibeam::cli
