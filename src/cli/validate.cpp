#include <fmt/format.h>

#include <limits>

#include "src/cli/commands.h"
#include "src/cli/log.h"
#include "src/cli/spelling.h"
#include "src/validate/compare.h"

namespace multibeam::cli {
namespace {

struct ValidateArguments {
  std::string result;
  std::string reference;
  bool strict = false;
  bool all = false;
};

io::Result read_and_warn(const std::string& path) {
  const auto reader = io::open_table(path);
  for (const std::string& warning : reader->facts().warnings) log::warning(warning);
  return io::read_result(*reader);
}

ExitStatus run_validate(const ValidateArguments& arguments) {
  io::Result result = read_and_warn(arguments.result);
  io::Result reference = read_and_warn(arguments.reference);
  if (result.record.inputs.empty() || reference.record.inputs.empty()) {
    log::warning(
        "a file has no record of its run (a .csv keeps it in .csv.json), so best signals are not "
        "compared");
    result.best = reference.best = {};
  }
  const validate::Comparison comparison = validate::compare(
      result, reference, arguments.strict ? validate::strict_tolerances : validate::Tolerances{});
  fmt::print("{}", arguments.all ? describe(comparison, std::numeric_limits<std::size_t>::max())
                                 : in_flags(describe(comparison)));
  return comparison.agrees() ? ExitStatus::done : ExitStatus::difference;
}

}  // namespace

void add_validate(Command& program) {
  const auto arguments = std::make_shared<ValidateArguments>();
  Command command =
      program.subcommand("validate", "Pair the detections of two results, and list what differs",
                         "multibeam validate ours.h5 official.sah --strict");
  command.required("result", "FILE", arguments->result, "Detections as .h5, .csv or .sah");
  command.required("reference", "FILE", arguments->reference, "What they should be");
  command.flag("--strict", arguments->strict,
               "Time within 0.02 s, drift within 0.0001 Hz/s and powers within 0.2%");
  command.flag("--all", arguments->all, "List every difference, not only the first 50");
  command.action([arguments] { return run_validate(*arguments); });
}

}  // namespace multibeam::cli
