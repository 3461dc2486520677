#pragma once

#include <filesystem>
#include <optional>

#include "io/time.h"

namespace multibeam::io {

// What software radios write into a capture's name.
struct NameFacts {
  std::optional<UtcTime> start_time;  // only if the name's pattern says that it is UTC
  std::optional<double> center_frequency_hz;
  std::optional<double> sample_rate_hz;
  bool is_gqrx = false;
};

// Knows GQRX, SDR#, HDSDR, SDRuno and KiwiSDR, and any frequency that has its unit.
NameFacts facts_in_name(const std::filesystem::path& path);

}  // namespace multibeam::io
