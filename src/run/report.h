#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "io/detection.h"
#include "io/results/run_record.h"

namespace multibeam::run {

// Some of what one task gave, on the sky. A task with very many rows makes several reports.
struct Report {
  struct Head {
    // The runner sets these three.
    std::int64_t task = 0;
    std::int32_t part = 0;
    bool last = false;
    // These and all that follow the rows are set only in the last part.
    bool overflowed = false;
    bool damaged = false;
    bool empty = false;  // it had no usable samples
  };

  Head head;
  std::vector<io::Detection> rows;
  std::vector<io::Detection> best;
  // With their polarisation and times. One with no band spans the task's; one with a band of its
  // own lasts for all of the task's time.
  std::vector<io::Omission> omissions;
};

// As the journal keeps them and ranks exchange them. Decoding throws io::MachineError.
std::string encode(Report report);
Report decode_report(const std::string& bytes);
Report::Head decode_head(std::string_view bytes);

}  // namespace multibeam::run
