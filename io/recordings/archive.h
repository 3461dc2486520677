#pragma once

#include <cstdint>
#include <filesystem>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "io/input_file.h"

namespace multibeam::io {

// Some bytes of a file.
struct FilePart {
  InputFile file;
  std::int64_t offset = 0;
  std::int64_t size = 0;
  bool cut_short = false;
};

// A tar file, compressed or not, or a zip file. Names in it never become paths on disk.
class Archive {
 public:
  // Reads through it once, and keeps the members whose names end in one of `text_endings`.
  Archive(std::filesystem::path path, std::initializer_list<std::string_view> text_endings,
          std::size_t most_text_bytes);

  [[nodiscard]] const std::map<std::string, std::string>& texts() const { return texts_; }

  // In one more pass. A member of a plain tar file is read in place. Any other is unpacked into a
  // nameless file in the temporary folder.
  [[nodiscard]] std::vector<FilePart> members(const std::vector<std::string>& names) const;

  static bool has_signature(std::string_view head);

 private:
  std::filesystem::path path_;
  std::map<std::string, std::string> texts_;
};

}  // namespace multibeam::io
