#include "src/cli/sift_options.h"

#include "io/text.h"

namespace multibeam::cli {
namespace {

constexpr const char* sefd_help =
    "The telescope's system equivalent flux density, which gives fluxes";
constexpr const char* distance_help =
    "The target's distance, which with --sefd gives transmitter powers";

}  // namespace

void add_calibration_options(Command& command, sift::Calibration& calibration) {
  command.option(
      "--sefd", "JY",
      [&](const std::string& text) { calibration.sefd_jy = io::parse_number(text); }, sefd_help);
  command.option(
      "--distance", "PC",
      [&](const std::string& text) { calibration.distance_pc = io::parse_number(text); },
      distance_help);
}

void add_judging_options(Command& command, sift::Calibrations& calibrations,
                         std::vector<std::filesystem::path>& masks) {
  const auto setter = [](sift::ByTarget& quantity, auto read_table) {
    return [&quantity, read_table](const std::string& text) {
      const bool is_table = !io::to_number(text) && (std::filesystem::exists(text) ||
                                                     io::lower_case(text).ends_with(".csv"));
      quantity = is_table ? sift::ByTarget{.table = read_table(text)}
                          : sift::ByTarget{io::parse_number(text)};
    };
  };
  command.option("--sefd", "JY|FILE.csv", setter(calibrations.sefd_jy, io::read_sefds_jy),
                 sefd_help);
  command.option("--distance", "PC|FILE.csv",
                 setter(calibrations.distance_pc, io::read_distances_pc), distance_help);
  command.option(
      "--mask", "FILE.csv", [&](const std::string& path) { masks.emplace_back(path); },
      "Known interference, one range a row: 1420.1MHz,1420.2MHz");
}

}  // namespace multibeam::cli
