#pragma once

#include <cstdint>
#include <filesystem>
#include <span>

#include "io/hdf5/file.h"
#include "io/output_file.h"
#include "io/recording.h"

namespace multibeam::io {

// Writes a recording in the native HDF5 layout. The file appears, whole, in finish().
class NativeWriter {
 public:
  // Stores all that `info` says but its path and format. Throws as OutputFile does.
  NativeWriter(const std::filesystem::path& path, const RecordingInfo& info, bool overwrite);

  // In any order. What is never written reads as zeros.
  void write(StreamIndex stream, std::int64_t first, std::span<const Sample> samples);
  // For more attributes or tables.
  [[nodiscard]] hdf5::Group& root() { return file_; }
  void finish();

 private:
  OutputFile output_;
  hdf5::File file_;
  hdf5::Handle sample_type_;
  hdf5::Dataset samples_;
  std::size_t rank_ = 0;
};

}  // namespace multibeam::io
