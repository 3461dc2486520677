#pragma once

#include <cstdint>
#include <filesystem>
#include <set>
#include <string>
#include <vector>

#include "io/recording.h"

namespace multibeam::io {

struct RunRecord;

// What a command reads, and what its inputs name. While this lives, no output that its thread makes
// can replace one of them under any name, even with leave to overwrite.
class ProtectedFiles {
 public:
  explicit ProtectedFiles(const std::vector<std::filesystem::path>& paths = {});
  ProtectedFiles(const ProtectedFiles&) = delete;
  ProtectedFiles& operator=(const ProtectedFiles&) = delete;
  ~ProtectedFiles();

  // With every other file of its recording or result. A folder stands for its recordings.
  void add(const std::filesystem::path& path, const RecordingOverrides& overrides = {});
  // The run's recordings, recipes and masks, where they were and in the folders they may be in now.
  void add(const RunRecord& record, const std::vector<std::filesystem::path>& folders = {});

  // Throws InputError if writing `output` would destroy a protected file.
  static void require_apart(const std::filesystem::path& output);

 private:
  struct Entry {
    std::filesystem::path path;
    RecordingOverrides overrides;
    bool may_be_result = true;  // false: a result there is not the file that was meant
  };
  struct Identity {
    std::uint64_t device = 0;
    std::uint64_t inode = 0;
    bool may_be_result = true;
    auto operator<=>(const Identity&) const = default;
  };

  void look_up(const Entry& entry);

  // Finding a recording's files opens it, so that waits until an output is found to exist.
  std::vector<Entry> waiting_;
  std::set<Identity> files_;
  ProtectedFiles* outer_;
};

}  // namespace multibeam::io
