#pragma once

#include <string>
#include <string_view>

#include "io/detection.h"
#include "io/target_table.h"

// What turns a C/N0 into physical units. NaN stands for what is not known.
namespace multibeam::sift {

struct Calibration {
  double sefd_jy = io::not_applicable;
  double distance_pc = io::not_applicable;

  [[nodiscard]] double flux_w_m2(double cn0_hz) const;
  [[nodiscard]] double eirp_w(double cn0_hz) const;
  void check() const;  // throws io::InputError
};

// One number for all targets, or a table of them.
struct ByTarget {
  double all = io::not_applicable;
  io::TargetTable table;

  [[nodiscard]] bool is_given() const;
  // A beam that the table lacks has the number of its recording's source.
  [[nodiscard]] double of(std::string_view target, std::string_view source_name = {}) const;
};

struct Calibrations {
  ByTarget sefd_jy, distance_pc;

  [[nodiscard]] Calibration of(std::string_view target, std::string_view source_name = {}) const;
  void check() const;  // throws io::InputError
};

}  // namespace multibeam::sift
