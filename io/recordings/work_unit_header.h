#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "io/settings/settings.h"

namespace multibeam::io {

struct Pointing {
  double julian_date = 0;
  double ra_hours = 0;
  double dec_deg = 0;
};

// What a SETI@home work unit says about itself and about how to search it.
struct WorkUnitHeader {
  std::string text;  // from <workunit_header> to </workunit_header>, as stored
  std::string name;
  std::int64_t samples = 0;
  int bits_per_sample = 2;
  double sample_rate_hz = 0;
  double base_hz = 0;  // the frequency of bin 0
  double center_hz = 0;
  std::int64_t ifft_len = 1;
  double angle_range_deg = 0;
  double beam_width_deg = 0;  // at center_hz
  double julian_date = 0;
  std::vector<Pointing> pointings;
  Settings settings;
};

// `text` is any text that holds the header; `origin` names its file in errors.
WorkUnitHeader parse_work_unit_header(const std::string& text, const std::string& origin);

// Where the beam pointed `time_s` after the first sample.
Pointing pointing_at(const WorkUnitHeader& header, double time_s);

}  // namespace multibeam::io
