#pragma once

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <span>
#include <string>
#include <string_view>

namespace multibeam::io {

// Throws the InputError "PATH: problem".
[[noreturn]] void refuse_file(const std::filesystem::path& path, std::string_view problem);

// An open regular file that is read at any offset. Failures are InputErrors that name it.
class InputFile {
 public:
  explicit InputFile(const std::filesystem::path& path);
  // Takes over an open file, which errors will call `name`.
  InputFile(int descriptor, std::filesystem::path name);
  InputFile(InputFile&& other) noexcept;
  InputFile& operator=(InputFile&& other) noexcept;
  ~InputFile();

  [[nodiscard]] const std::filesystem::path& path() const { return path_; }
  [[nodiscard]] std::int64_t size() const { return size_; }

  void read(std::int64_t offset, std::span<std::byte> out) const;
  // Has the system start to bring these into its cache.
  void read_ahead(std::int64_t offset, std::int64_t bytes) const;
  // Shorter where the file ends first.
  [[nodiscard]] std::string read_up_to(std::int64_t offset, std::size_t bytes) const;

 private:
  std::filesystem::path path_;
  int descriptor_;
  std::int64_t size_ = 0;
};

// Also takes a pipe. Throws InputError if the file is longer than `most_bytes`.
std::string read_whole_file(const std::filesystem::path& path, std::size_t most_bytes);

// Throws InputError if `target`, which the file `recording` names, lies outside the recording's
// folder once ".." and symbolic links are followed.
void require_inside_folder(const std::filesystem::path& recording,
                           const std::filesystem::path& target);

}  // namespace multibeam::io
