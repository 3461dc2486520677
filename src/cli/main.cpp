#include "src/cli/commands.h"

int main(int argc, char** argv) {
  using namespace multibeam::cli;
  const auto add_commands = []([[maybe_unused]] Command& program) {};
  return static_cast<int>(run_program(argc, argv, "multibeam 0.1.0", add_commands));
}
