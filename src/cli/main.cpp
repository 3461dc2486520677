#include "src/cli/commands.h"
#include "src/version.h"

namespace multibeam::cli {
namespace {

// In the order that --help lists them.
void add_commands(Command& program) {
  add_search(program);
  add_validate(program);
  add_info(program);
  add_convert(program);
  add_simulate(program);
  add_sift(program);
  add_report(program);
  add_survey(program);
  add_list(program);
  add_mark(program);
  add_review(program);
  add_stamps(program);
  add_bench(program);
}

}  // namespace
}  // namespace multibeam::cli

int main(int argc, char** argv) {
  using namespace multibeam::cli;
  return static_cast<int>(run_program(argc, argv, multibeam::version_report(), add_commands));
}
