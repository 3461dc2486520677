#pragma once

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <span>
#include <string>

#include "io/input_file.h"

namespace multibeam::io {

// Room on disk for what does not fit in memory. The file has no name, so it is gone with the
// process, however that ends. Any thread may read and write it.
class ScratchFile {
 public:
  // `advice` ends its errors. Throws InputError if the folder cannot hold a file, and MachineError
  // if its disk is full.
  ScratchFile(std::filesystem::path folder, std::string advice);
  ScratchFile(const ScratchFile&) = delete;
  ScratchFile& operator=(const ScratchFile&) = delete;
  ~ScratchFile();

  // Both throw MachineError.
  void write(std::int64_t offset, std::span<const std::byte> bytes) const;
  void read(std::int64_t offset, std::span<std::byte> out) const;

  // What was written, as an input that errors will call `name`.
  [[nodiscard]] InputFile into_input(std::filesystem::path name) &&;

 private:
  template <class Call, class Byte>
  void transfer(const Call& call, std::int64_t offset, std::span<Byte> bytes) const;
  [[nodiscard]] std::string trouble(std::string_view what, int error) const;

  std::filesystem::path folder_;
  std::string advice_;
  int descriptor_ = -1;
};

}  // namespace multibeam::io
