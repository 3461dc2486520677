#include "io/input_file.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <cstdio>
#include <memory>
#include <utility>

#include "io/error.h"
#include "io/text.h"

namespace multibeam::io {
namespace {

namespace fs = std::filesystem;

[[noreturn]] void refuse_unreadable(const fs::path& path, int error) {
  if (error == ENOENT) refuse_file(path, "no such file; check the name");
  if (error == EISDIR) refuse_file(path, "is a folder; name a file");
  const std::string reason = lower_case(std::generic_category().message(error));
  if (error == EMFILE || error == ENFILE || error == ENOMEM) {
    throw MachineError{fmt::format("{}: cannot be opened ({})", printable(path.string()), reason)};
  }
  refuse_file(path, fmt::format("cannot be read ({}); check its permissions and its disk", reason));
}

int open_for_reading(const fs::path& path) {
  // Without O_NONBLOCK, opening a named pipe would wait for a writer.
  const int descriptor = ::open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK);
  if (descriptor < 0) refuse_unreadable(path, errno);
  return descriptor;
}

}  // namespace

void refuse_file(const fs::path& path, std::string_view problem) {
  throw InputError{printable(fmt::format("{}: {}", path.string(), problem))};
}

InputFile::InputFile(const fs::path& path) : InputFile{open_for_reading(path), path} {}

InputFile::InputFile(int descriptor, fs::path name)
    : path_{std::move(name)}, descriptor_{descriptor} {
  struct stat status {};
  if (::fstat(descriptor_, &status) != 0 || !S_ISREG(status.st_mode)) {
    ::close(descriptor_);
    if (S_ISDIR(status.st_mode)) refuse_unreadable(path_, EISDIR);
    refuse_file(path_, "is a pipe or a device; save the data to a file first");
  }
  size_ = status.st_size;
}

InputFile::InputFile(InputFile&& other) noexcept
    : path_{std::move(other.path_)},
      descriptor_{std::exchange(other.descriptor_, -1)},
      size_{other.size_} {}

InputFile& InputFile::operator=(InputFile&& other) noexcept {
  std::swap(path_, other.path_);
  std::swap(descriptor_, other.descriptor_);
  std::swap(size_, other.size_);
  return *this;
}

InputFile::~InputFile() {
  if (descriptor_ >= 0) ::close(descriptor_);
}

void InputFile::read(std::int64_t offset, std::span<std::byte> out) const {
  while (!out.empty()) {
    const ssize_t count = ::pread(descriptor_, out.data(), out.size(), offset);
    if (count < 0 && errno == EINTR) continue;
    if (count < 0) refuse_unreadable(path_, errno);
    if (count == 0) {
      refuse_file(path_, fmt::format("ends before byte {}; was it changed while in use?", offset));
    }
    offset += count;
    out = out.subspan(count);
  }
}

void InputFile::read_ahead(std::int64_t offset, std::int64_t bytes) const {
  ::posix_fadvise(descriptor_, offset, bytes, POSIX_FADV_WILLNEED);
}

std::string InputFile::read_up_to(std::int64_t offset, std::size_t bytes) const {
  if (offset < 0 || offset >= size_) return {};
  std::string text(std::min<std::size_t>(bytes, size_ - offset), '\0');
  read(offset, std::as_writable_bytes(std::span{text}));
  return text;
}

std::string read_whole_file(const fs::path& path, std::size_t most_bytes) {
  const auto close = [](std::FILE* open_file) { std::fclose(open_file); };
  const std::unique_ptr<std::FILE, decltype(close)> file{std::fopen(path.c_str(), "rbe")};
  if (!file) refuse_unreadable(path, errno);
  struct stat status {};
  const bool too_long =
      ::fstat(::fileno(file.get()), &status) == 0 && std::cmp_greater(status.st_size, most_bytes);
  std::string bytes;
  std::array<char, 1 << 16> buffer;
  while (const std::size_t count = std::fread(buffer.data(), 1, buffer.size(), file.get())) {
    bytes.append(buffer.data(), count);
    if (bytes.size() > most_bytes || too_long) {
      refuse_file(path, fmt::format("is longer than the limit of {} for this kind of file; check "
                                    "that it is the right one",
                                    size_text(most_bytes)));
    }
  }
  if (std::ferror(file.get()) != 0) refuse_unreadable(path, errno);
  return bytes;
}

void require_inside_folder(const fs::path& recording, const fs::path& target) {
  std::error_code error;
  const fs::path real_target = fs::weakly_canonical(fs::absolute(target), error);
  const auto holds_target = [&](const fs::path& folder) {
    return !error && std::ranges::mismatch(folder, real_target).in1 == folder.end();
  };
  // A recording that is itself a symbolic link has two folders.
  const fs::path named = fs::absolute(recording);
  if (holds_target(fs::canonical(named.parent_path(), error)) ||
      holds_target(fs::canonical(named, error).parent_path())) {
    return;
  }
  refuse_file(recording, fmt::format("refers to {}, outside its own folder; add "
                                     "`allow_outside_links=true` if you trust it",
                                     in_quotes(target.string())));
}

}  // namespace multibeam::io
