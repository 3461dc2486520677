#include "src/cli/process.h"

#include <fcntl.h>
#include <unistd.h>

#include <cerrno>
#include <csignal>
#include <cstdio>

#include "io/output_file.h"

namespace multibeam::cli {
namespace {

void end_without_partial_files(int signal) {
  io::remove_partial_outputs();
  std::signal(signal, SIG_DFL);
  std::raise(signal);
}

}  // namespace

void prepare_process() {
  // Each open takes the lowest free number.
  for (const int stream : {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO}) {
    if (::fcntl(stream, F_GETFD) < 0) ::open("/dev/null", O_RDWR);
  }
  for (const int signal : {SIGXFSZ, SIGPIPE}) std::signal(signal, SIG_IGN);
  for (const int signal : {SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGXCPU, SIGUSR1, SIGUSR2, SIGALRM}) {
    // One that nohup or a shell has set aside stays so.
    if (std::signal(signal, end_without_partial_files) == SIG_IGN) std::signal(signal, SIG_IGN);
  }
}

void finish_standard_output() {
  if (std::fflush(stdout) != 0) io::fail_writing("standard output", errno);
  if (std::ferror(stdout) != 0) io::fail_writing("standard output", EIO);
}

}  // namespace multibeam::cli
