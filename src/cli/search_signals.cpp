#include "src/cli/search_signals.h"

#include <pthread.h>
#include <unistd.h>

#include <climits>
#include <csignal>
#include <fstream>
#include <utility>

#include "io/output_file.h"
#include "src/cli/log.h"

namespace multibeam::cli {
namespace {

constexpr int wake_signal = SIGURG;  // ignored by default, so one that comes late does no harm

sigset_t watched_signals() {
  sigset_t signals;
  sigemptyset(&signals);
  sigaddset(&signals, wake_signal);
  // One that a shell has set aside would still arrive if it were blocked.
  for (const int signal : {SIGINT, SIGTERM}) {
    struct sigaction action {};
    if (sigaction(signal, nullptr, &action) != 0 || action.sa_handler != SIG_IGN)
      sigaddset(&signals, signal);
  }
  return signals;
}

std::string shell_word(const std::string& word) {
  constexpr const char* plain =
      "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-+=/.,:@%";
  if (!word.empty() && word.find_first_not_of(plain) == std::string::npos) return word;
  std::string quoted = "'";
  for (const char letter : word)
    quoted += letter == '\'' ? std::string{"'\\''"} : std::string{letter};
  return quoted + "'";
}

std::string command_with(std::string_view option) {
  std::ifstream words{"/proc/self/cmdline"};
  std::string command;
  for (std::string word; std::getline(words, word, '\0');) {
    // Whatever follows "--" is a file's name.
    if (word == "--") command += std::exchange(option, "");
    command += (command.empty() ? "" : " ") + shell_word(word);
  }
  return command.append(option);
}

}  // namespace

std::string command_as_typed() { return command_with(""); }

std::string resume_command(bool has_resume) { return command_with(has_resume ? "" : " --resume"); }

void hold_stop_signals() {
  const sigset_t signals = watched_signals();
  pthread_sigmask(SIG_BLOCK, &signals, nullptr);
}

StopSignals::StopSignals(std::string farewell, bool patient)
    : farewell_{std::move(farewell)},
      patient_{patient},
      watcher_{[this](const std::stop_token& stop) { watch(stop); }} {}

void StopSignals::watch(const std::stop_token& stop) {
  const std::stop_callback wake{stop, [self = pthread_self()] { pthread_kill(self, wake_signal); }};
  const sigset_t signals = watched_signals();
  while (signal_ == 0 && !stop.stop_requested()) {
    const int signal = sigwaitinfo(&signals, nullptr);
    if (signal == SIGINT || signal == SIGTERM) signal_ = signal;
  }
  const timespec grace{.tv_sec = patient_ ? INT_MAX : 1};
  // A second Ctrl-C cuts the wait short.
  if (!stop.stop_requested()) sigtimedwait(&signals, nullptr, &grace);
  if (stop.stop_requested()) return;
  io::remove_partial_outputs();
  ::_exit(static_cast<int>(announce()));
}

void StopSignals::throw_if_raised() const {
  if (signal_ != 0) throw Raised{};
}

ExitStatus StopSignals::announce() {
  if (!announced_.test_and_set() && !farewell_.empty()) log::info(farewell_);
  return signal_ == SIGINT ? ExitStatus::interrupted : ExitStatus::terminated;
}

}  // namespace multibeam::cli
