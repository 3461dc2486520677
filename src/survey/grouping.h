#pragma once

#include "src/survey/scan.h"

// Sorts scans into observations, by their headers alone. docs/survey.md has the rules.
namespace multibeam::survey {

// What is sifted together. Each list is in the order of time.
struct Observation {
  std::vector<Scan> on, off;
  std::string fault;  // what it lacks, if anything

  [[nodiscard]] std::vector<Scan> scans() const;  // the ON scans first
  [[nodiscard]] std::string scan_keys() const;    // with their roles
};

struct Grouping {
  std::vector<Observation> observations;  // by time, and then by frequency
  std::vector<std::string> repeats;       // a line on each file that another stands for
};

// The outcome does not depend on the order of the scans.
Grouping group_scans(std::vector<Scan> scans);

}  // namespace multibeam::survey
