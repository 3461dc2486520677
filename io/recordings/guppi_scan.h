#pragma once

#include <cstdint>
#include <filesystem>
#include <string>
#include <vector>

#include "io/recording.h"
#include "io/recordings/guppi_header.h"

namespace multibeam::io {

struct GuppiBlock {
  std::int64_t sample_start = 0;
  std::size_t file = 0;
  std::int64_t data_offset = 0;
  std::int64_t stored_samples = 0;
  std::int64_t packet = 0;  // PKTIDX
  double center_hz = 0;
  std::string damage;  // why it cannot be read, if it cannot
};

// All that the headers of a sequence of files say.
struct GuppiScan {
  RecordingInfo info;
  GuppiLayout layout;
  std::vector<std::filesystem::path> files;
  std::vector<GuppiBlock> blocks;
};

// STEM.0000.raw goes on in STEM.0001.raw, and so on until a number is missing.
std::vector<std::filesystem::path> guppi_sequence(const std::filesystem::path& first);

GuppiScan scan_guppi(const std::filesystem::path& first);

}  // namespace multibeam::io
