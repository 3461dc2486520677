#include "io/output_file.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/stat.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <charconv>
#include <climits>
#include <cstdio>
#include <cstring>
#include <utility>

#include "io/error.h"
#include "io/input_file.h"
#include "io/protected_files.h"
#include "io/text.h"

namespace multibeam::io {
namespace {

namespace fs = std::filesystem;

constexpr std::size_t buffer_bytes = 1 << 18;
constexpr const char* partial_ending = ".partial";

bool is_out_of_space(int error) { return error == ENOSPC || error == EDQUOT || error == EFBIG; }

[[noreturn]] void refuse_unwritable(const fs::path& target, int error) {
  if (is_out_of_space(error)) fail_writing(target, error);
  if (error == ENOENT) refuse_file(target, "its folder does not exist; create the folder first");
  refuse_file(target, fmt::format("cannot be written ({}); choose another place",
                                  lower_case(std::generic_category().message(error))));
}

void require_absent(const fs::path& target) {
  std::error_code error;
  if (fs::exists(fs::symlink_status(target, error))) {
    refuse_file(target, "already exists; add `overwrite=true` to replace it");
  }
}

// Makes a rename survive a power cut, where the file system can.
void sync_folder(const fs::path& folder) {
  const int descriptor = ::open(folder.empty() ? "." : folder.c_str(), O_RDONLY | O_CLOEXEC);
  if (descriptor < 0) return;
  ::fsync(descriptor);
  ::close(descriptor);
}

}  // namespace

int open_locked(const fs::path& path, const fs::path& target) {
  ProtectedFiles::require_apart(path);
  for (;;) {
    const int descriptor = ::open(path.c_str(), O_RDWR | O_CREAT | O_NOFOLLOW | O_CLOEXEC, 0666);
    if (descriptor < 0) refuse_unwritable(target, errno);
    const struct flock whole_file { .l_type = F_WRLCK, .l_whence = SEEK_SET };
    // Other errors mean that the file system has no locks.
    if (::fcntl(descriptor, F_OFD_SETLK, &whole_file) != 0 &&
        (errno == EAGAIN || errno == EACCES)) {
      ::close(descriptor);
      refuse_file(target, "another run is writing it; wait for that run or choose another name");
    }
    // The last holder may have renamed the file between the open and the lock.
    struct stat held {};
    struct stat named {};
    if (::fstat(descriptor, &held) == 0 && ::stat(path.c_str(), &named) == 0 &&
        held.st_ino == named.st_ino) {
      return descriptor;
    }
    ::close(descriptor);
  }
}

OutputFile::OutputFile(fs::path target, bool overwrite)
    : target_{std::move(target)}, destination_{target_}, overwrite_{overwrite} {
  std::error_code error;
  const fs::file_status status = fs::status(target_, error);
  if (fs::is_directory(status) || !target_.has_filename()) {
    refuse_file(target_, "is a folder; name a file to write");
  }
  if (fs::is_character_file(status) || fs::is_fifo(status)) {
    is_stream_ = true;
    temporary_ = target_;
    descriptor_ = ::open(target_.c_str(), O_WRONLY | O_CLOEXEC);
    if (descriptor_ < 0) refuse_unwritable(target_, errno);
    return;
  }
  ProtectedFiles::require_apart(target_);
  if (!overwrite) require_absent(target_);
  if (fs::exists(status)) {
    if (::access(target_.c_str(), W_OK) != 0) refuse_unwritable(target_, errno);
    destination_ = fs::canonical(target_);
  }
  temporary_ =
      destination_.parent_path() / ("." + destination_.filename().string() + partial_ending);
  descriptor_ = open_locked(temporary_, target_);
  if (::ftruncate(descriptor_, 0) != 0) {
    const int cause = errno;
    ::close(descriptor_);
    refuse_unwritable(target_, cause);
  }
}

OutputFile::~OutputFile() {
  if (descriptor_ < 0) return;
  if (!is_stream_) ::unlink(temporary_.c_str());
  ::close(descriptor_);
}

void OutputFile::write(std::string_view bytes) {
  if (buffer_.size() + bytes.size() >= buffer_bytes) flush();
  if (bytes.size() >= buffer_bytes) return write_fully(descriptor_, bytes, target_);
  buffer_ += bytes;
}

void OutputFile::flush() {
  write_fully(descriptor_, buffer_, target_);
  buffer_.clear();
}

void OutputFile::commit() {
  flush();
  if (!is_stream_) {
    if (::fsync(descriptor_) != 0 && errno != EINVAL) fail_writing(target_, errno);
    if (!overwrite_) require_absent(target_);  // another program may have made it since
    if (std::rename(temporary_.c_str(), destination_.c_str()) != 0) fail_writing(target_, errno);
    sync_folder(destination_.parent_path());
  }
  ::close(std::exchange(descriptor_, -1));
}

// The system's list of open files serves, since a handler could not lock one of ours.
void remove_partial_outputs() noexcept {
  constexpr int most_descriptors = 1 << 16;
  for (int descriptor = 0; descriptor < most_descriptors; ++descriptor) {
    const int flags = ::fcntl(descriptor, F_GETFL);
    if (descriptor <= STDERR_FILENO || flags < 0 || (flags & O_ACCMODE) != O_RDWR) continue;
    std::array<char, 32> link{"/proc/self/fd/"};
    std::to_chars(link.data() + std::strlen(link.data()), &link.back(), descriptor);
    std::array<char, PATH_MAX + 1> name{};
    if (::readlink(link.data(), name.data(), PATH_MAX) > 0 &&
        std::string_view{name.data()}.ends_with(partial_ending)) {
      ::unlink(name.data());
    }
  }
}

void write_fully(int descriptor, std::string_view bytes, const fs::path& path) {
  while (!bytes.empty()) {
    const ssize_t count = ::write(descriptor, bytes.data(), bytes.size());
    if (count < 0 && errno != EINTR) fail_writing(path, errno);
    if (count > 0) bytes.remove_prefix(count);
  }
}

void fail_writing(const fs::path& path, int error) {
  throw MachineError{fmt::format("{}: could not be written ({}); {}", printable(path.string()),
                                 lower_case(std::generic_category().message(error)),
                                 is_out_of_space(error)
                                     ? "the disk is full, so free some space or choose another"
                                 : error == EPIPE ? "its reader has gone"
                                                  : "check the disk")};
}

}  // namespace multibeam::io
