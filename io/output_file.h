#pragma once

#include <filesystem>
#include <string>
#include <string_view>

namespace multibeam::io {

// A file that appears whole or not at all. It is written under a hidden name beside its target,
// locked against other runs, and renamed by commit(). If it is dropped before that, or the process
// dies, an older file at the target stays as it was.
class OutputFile {
 public:
  // Throws InputError if the target cannot be written, exists without `overwrite`, is among the
  // ProtectedFiles, or is being written by another OutputFile. So make it before any long work.
  OutputFile(std::filesystem::path target, bool overwrite);
  OutputFile(const OutputFile&) = delete;
  OutputFile& operator=(const OutputFile&) = delete;
  ~OutputFile();

  [[nodiscard]] const std::filesystem::path& path() const { return target_; }
  // For a library that opens the file by name. It must close the file before commit().
  [[nodiscard]] const std::filesystem::path& temporary_path() const { return temporary_; }

  // These throw MachineError, for example on a full disk.
  void write(std::string_view bytes);  // buffered
  void flush();
  void commit();

 private:
  std::filesystem::path target_;
  std::filesystem::path destination_;  // the target, or the file that it links to
  std::filesystem::path temporary_;
  bool overwrite_;
  bool is_stream_ = false;  // such as /dev/stdout, which is written directly
  int descriptor_ = -1;
  std::string buffer_;
};

// Opens or creates a file and locks it, and gives its descriptor. The system drops the lock when
// the process dies, so a killed run leaves no stale one. Errors name `target`.
int open_locked(const std::filesystem::path& path, const std::filesystem::path& target);

// Removes the hidden file of each OutputFile that this process has open. It is safe in a signal
// handler, for a process that is about to end.
void remove_partial_outputs() noexcept;

// Writes all of `bytes` to an open file, or fails as below.
void write_fully(int descriptor, std::string_view bytes, const std::filesystem::path& path);

// Throws the MachineError for a write to `path` that failed with errno `error`.
[[noreturn]] void fail_writing(const std::filesystem::path& path, int error);

}  // namespace multibeam::io
