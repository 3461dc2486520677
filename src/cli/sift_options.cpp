#include "src/cli/sift_options.h"

#include "io/text.h"

namespace multibeam::cli {

void add_calibration_options(Command& command, sift::Calibration& calibration) {
  command.option(
      "--sefd", "JY",
      [&](const std::string& text) { calibration.sefd_jy = io::parse_number(text); },
      "The telescope's system equivalent flux density, which gives fluxes");
  command.option(
      "--distance", "PC",
      [&](const std::string& text) { calibration.distance_pc = io::parse_number(text); },
      "The target's distance, which with --sefd gives transmitter powers");
}

void add_judging_options(Command& command, sift::Request& request) {
  add_calibration_options(command, request.options.calibration);
  command.option(
      "--mask", "FILE.csv", [&](const std::string& path) { request.masks.emplace_back(path); },
      "Known interference, one range a row: 1420.1MHz,1420.2MHz");
}

}  // namespace multibeam::cli
