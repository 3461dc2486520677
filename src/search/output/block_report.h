#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "io/detection.h"
#include "io/results/run_record.h"

namespace multibeam::search {

// Some of what one block gave, on the sky. A block with very many rows makes several reports.
struct BlockReport {
  struct Head {
    std::int64_t block = 0;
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
  std::vector<io::Omission> omissions;  // with their polarisation and times, but no band
};

// As the journal keeps them and ranks exchange them. Only the same build can read them back.
std::string encode(const BlockReport& report);
BlockReport decode_report(std::string_view bytes);
BlockReport::Head decode_head(std::string_view bytes);

}  // namespace multibeam::search
