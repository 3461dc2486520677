#pragma once

#include <functional>
#include <string>

#include "src/bench/report.h"
#include "src/cli/command.h"

namespace multibeam::cli {

// The options that say how any benchmark is shown.
class BenchOutput {
 public:
  void add_options(Command& command);

  // Checks that the plot can be written, runs the benchmark, and shows its report.
  [[nodiscard]] ExitStatus show(const std::function<bench::Report()>& run) const;

 private:
  bool overwrite_ = false;
  bool json_ = false;
  std::string plot_path_;
};

}  // namespace multibeam::cli
