#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "io/recording.h"

namespace multibeam::io {

struct SigmfCapture {
  std::int64_t sample_start = 0;  // from the start of the file
  std::int64_t header_bytes = 0;
  std::optional<std::int64_t> global_index;
  std::optional<double> frequency_hz;
  std::optional<UtcTime> time;
  std::optional<double> sample_rate_hz;  // not in the standard
};

// What a .sigmf-meta or a .sigmf-collection file says.
struct SigmfMetadata {
  std::optional<std::vector<std::string>> streams;  // a collection's recordings; it has no more

  std::string datatype;
  bool user_gave_datatype = false;
  bool user_gave_start = false;
  double sample_rate_hz = 0;
  std::int64_t channels = 1;
  std::string dataset;  // the data file, if it is not named after the metadata
  bool metadata_only = false;
  std::int64_t trailing_bytes = 0;
  std::int64_t offset = 0;  // what was taken off each sample_start
  std::string sha512;
  std::vector<SigmfCapture> captures;  // at least one, in order
  std::int64_t annotated_samples = 0;  // where the last annotation ends
};

// `path` names the text in errors. A fact that `overrides` replace need not be readable.
SigmfMetadata parse_sigmf_metadata(const std::string& text, const std::filesystem::path& path,
                                   const RecordingOverrides& overrides);

}  // namespace multibeam::io
