#pragma once

#include <filesystem>

namespace multibeam::test {

// The checkout, or $MULTIBEAM_SOURCE.
std::filesystem::path source_dir();

// Real recordings and official results: $MULTIBEAM_TEST_DATA, or ../shared beside the checkout.
// A test skips itself if what it needs is not there.
std::filesystem::path data_dir();

// The `multibeam` program of the same build.
std::filesystem::path program_path();

// An empty folder that is removed with its owner.
class ScratchDir {
 public:
  ScratchDir();
  ScratchDir(const ScratchDir&) = delete;
  ScratchDir& operator=(const ScratchDir&) = delete;
  ~ScratchDir();

  [[nodiscard]] const std::filesystem::path& path() const { return path_; }
  std::filesystem::path operator/(const std::filesystem::path& name) const { return path_ / name; }

 private:
  std::filesystem::path path_;
};

}  // namespace multibeam::test
