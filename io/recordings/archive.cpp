#include "io/recordings/archive.h"

#include <archive.h>
#include <archive_entry.h>
#include <fmt/format.h>

#include <algorithm>
#include <memory>
#include <optional>
#include <vector>

#include "io/scratch_file.h"
#include "io/text.h"

namespace multibeam::io {
namespace {

namespace fs = std::filesystem;

constexpr std::size_t piece_bytes = 1 << 18;

// One pass over the members.
class Walk {
 public:
  explicit Walk(const fs::path& path) : path_{path}, buffer_(piece_bytes) {
    for (const auto support : {archive_read_support_filter_gzip, archive_read_support_filter_bzip2,
                               archive_read_support_filter_xz, archive_read_support_filter_zstd,
                               archive_read_support_format_tar, archive_read_support_format_zip}) {
      support(reader_.get());
    }
    if (archive_read_open_filename(reader_.get(), path.c_str(), piece_bytes) != ARCHIVE_OK)
      refuse();
  }

  // The name of the next file; nothing at the end, or where the archive is damaged.
  std::optional<std::string> next() {
    for (;;) {
      const int status = archive_read_next_header(reader_.get(), &entry_);
      failed_ = status != ARCHIVE_OK && status != ARCHIVE_WARN && status != ARCHIVE_EOF;
      if (failed_ || status == ARCHIVE_EOF) return std::nullopt;
      const char* name = archive_entry_pathname(entry_);
      if (name != nullptr && archive_entry_filetype(entry_) == AE_IFREG) {
        return fs::path{name}.lexically_normal().string();
      }
    }
  }

  // More of the current member; empty at its end.
  std::string_view read() {
    const la_ssize_t count = archive_read_data(reader_.get(), buffer_.data(), buffer_.size());
    failed_ = count < 0;
    return {buffer_.data(), static_cast<std::size_t>(std::max<la_ssize_t>(count, 0))};
  }

  // Where the current member's bytes lie in the archive's file, if they lie there as they are.
  [[nodiscard]] std::optional<std::int64_t> offset_in_place() const {
    const bool plain =
        archive_filter_code(reader_.get(), 0) == ARCHIVE_FILTER_NONE &&
        (archive_format(reader_.get()) & ARCHIVE_FORMAT_BASE_MASK) == ARCHIVE_FORMAT_TAR &&
        archive_entry_sparse_count(entry_) == 0;
    return plain ? std::optional{archive_filter_bytes(reader_.get(), 0)} : std::nullopt;
  }

  [[nodiscard]] std::int64_t size() const {
    return std::max<std::int64_t>(archive_entry_size(entry_), 0);
  }
  [[nodiscard]] bool failed() const { return failed_; }

  [[noreturn]] void refuse() const {
    const char* cause = archive_error_string(reader_.get());
    refuse_file(
        path_,
        fmt::format(
            "cannot be read as a SigMF archive ({}); unpack it, or copy it again if it is damaged",
            cause != nullptr ? cause : "damaged"));
  }

 private:
  const fs::path& path_;
  std::unique_ptr<archive, int (*)(archive*)> reader_{archive_read_new(), archive_read_free};
  archive_entry* entry_ = nullptr;
  std::vector<char> buffer_;
  bool failed_ = false;
};

FilePart unpack(Walk& walk, const fs::path& path) {
  const fs::path folder = fs::temp_directory_path();
  if (static_cast<std::uintmax_t>(walk.size()) > fs::space(folder).available) {
    refuse_file(path,
                fmt::format("unpacks to {}, more than is free in {}; set TMPDIR to a larger disk",
                            size_text(static_cast<double>(walk.size())), folder.string()));
  }
  ScratchFile file{folder, "set TMPDIR to another folder"};
  std::int64_t size = 0;
  for (std::string_view bytes = walk.read(); !bytes.empty(); bytes = walk.read()) {
    file.write(size, std::as_bytes(std::span{bytes}));
    size += std::ssize(bytes);
  }
  return {std::move(file).into_input(path), 0, size, walk.failed()};
}

FilePart take(Walk& walk, const fs::path& path) {
  const auto offset = walk.offset_in_place();
  if (!offset) return unpack(walk, path);
  InputFile file{path};
  const std::int64_t size = std::clamp<std::int64_t>(file.size() - *offset, 0, walk.size());
  return {std::move(file), *offset, size, size < walk.size()};
}

}  // namespace

Archive::Archive(fs::path path, std::initializer_list<std::string_view> text_endings,
                 std::size_t most_text_bytes)
    : path_{std::move(path)} {
  Walk walk{path_};
  std::size_t text_bytes = 0;
  while (const auto name = walk.next()) {
    // macOS adds a hidden "._" twin of each member.
    if (fs::path{*name}.filename().string().starts_with("._") ||
        std::ranges::none_of(text_endings,
                             [&](std::string_view ending) { return name->ends_with(ending); })) {
      continue;
    }
    std::string& text = texts_[*name] = "";
    for (std::string_view bytes = walk.read(); !bytes.empty(); bytes = walk.read()) {
      text += bytes;
      text_bytes += bytes.size();
      if (text_bytes > most_text_bytes) {
        refuse_file(path_, fmt::format("has more metadata than the limit of {}; unpack it",
                                       size_text(static_cast<double>(most_text_bytes))));
      }
    }
    if (walk.failed()) walk.refuse();
  }
  if (walk.failed() && texts_.empty()) walk.refuse();
}

std::vector<FilePart> Archive::members(const std::vector<std::string>& names) const {
  // Two recordings may describe one member, which then takes another pass.
  std::multimap<std::string, std::size_t> wanted;
  for (const std::string& name : names) wanted.emplace(name, wanted.size());
  std::map<std::size_t, FilePart> found;
  while (!wanted.empty()) {
    const std::size_t found_before = found.size();
    Walk walk{path_};
    for (std::optional<std::string> name; !wanted.empty() && (name = walk.next());) {
      if (const auto match = wanted.extract(*name))
        found.emplace(match.mapped(), take(walk, path_));
    }
    if (found.size() > found_before) continue;
    if (walk.failed()) walk.refuse();
    refuse_file(path_, fmt::format("has no member {}; pack it again with its data",
                                   in_quotes(wanted.begin()->first)));
  }
  std::vector<FilePart> parts;
  parts.reserve(found.size());
  for (auto& [index, part] : found) parts.push_back(std::move(part));
  return parts;
}

bool Archive::has_signature(std::string_view head) {
  using namespace std::string_view_literals;
  constexpr std::size_t tar_magic_offset = 257;
  for (const std::string_view magic : {"\x1F\x8B\x08"sv,
                                       "\xFD"
                                       "7zXZ"sv,
                                       "PK\x03\x04"sv, "BZh"sv, "\x28\xB5\x2F\xFD"sv}) {
    if (head.starts_with(magic)) return true;
  }
  return head.size() > tar_magic_offset && head.substr(tar_magic_offset).starts_with("ustar");
}

}  // namespace multibeam::io
