#include "src/cli/bench_output.h"

#include <fmt/format.h>

#include <optional>

#include "io/error.h"
#include "io/output_file.h"
#include "io/text.h"

namespace multibeam::cli {

void BenchOutput::add_options(Command& command) {
  command.flag("--json", json_, "Print JSON in place of the table");
  command.option(
      "--plot", "FILE.svg",
      [this](const std::string& path) {
        if (!io::lower_case(path).ends_with(".svg")) {
          throw io::InputError{io::in_quotes(path) + " is not an SVG file; end its name in .svg"};
        }
        plot_path_ = path;
      },
      "Also draw the result");
  command.flag("--force", overwrite_, "Replace the plot if it exists");
}

ExitStatus BenchOutput::show(const std::function<bench::Report()>& run) const {
  std::optional<io::OutputFile> plot;
  if (!plot_path_.empty()) plot.emplace(plot_path_, overwrite_);
  const bench::Report report = run();
  fmt::print("{}", json_ ? bench::to_json(report) : bench::to_text(report));
  if (plot) {
    plot->write(bench::to_svg(report));
    plot->commit();
  }
  return report.passed ? ExitStatus::done : ExitStatus::difference;
}

}  // namespace multibeam::cli
