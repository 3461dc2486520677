#include "io/scratch_file.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <unistd.h>

#include <cerrno>
#include <cstdlib>
#include <system_error>
#include <utility>

#include "io/error.h"

namespace multibeam::io {

ScratchFile::ScratchFile(std::filesystem::path folder, std::string advice)
    : folder_{std::move(folder)}, advice_{std::move(advice)} {
  std::string path = folder_ / "multibeam-scratch-XXXXXX";
  descriptor_ = ::mkostemp(path.data(), O_CLOEXEC);
  if (const int error = errno; descriptor_ < 0) {
    const std::string why = trouble("cannot make a scratch file", error);
    if (error == ENOSPC || error == EDQUOT) throw MachineError{why};
    throw InputError{why};
  }
  ::unlink(path.c_str());
}

ScratchFile::~ScratchFile() {
  if (descriptor_ >= 0) ::close(descriptor_);
}

template <class Call, class Byte>
void ScratchFile::transfer(const Call& call, std::int64_t offset, std::span<Byte> bytes) const {
  while (!bytes.empty()) {
    const ssize_t done = call(descriptor_, bytes.data(), bytes.size(), offset);
    if (done < 0 && errno == EINTR) continue;
    if (done <= 0) throw MachineError{trouble("the scratch file failed", done < 0 ? errno : EIO)};
    bytes = bytes.subspan(done);
    offset += done;
  }
}

void ScratchFile::write(std::int64_t offset, std::span<const std::byte> bytes) const {
  transfer(::pwrite, offset, bytes);
}

void ScratchFile::read(std::int64_t offset, std::span<std::byte> out) const {
  transfer(::pread, offset, out);
}

InputFile ScratchFile::into_input(std::filesystem::path name) && {
  return {std::exchange(descriptor_, -1), std::move(name)};
}

std::string ScratchFile::trouble(std::string_view what, int error) const {
  return fmt::format("{}: {} there: {}; {}", folder_.string(), what,
                     std::generic_category().message(error), advice_);
}

}  // namespace multibeam::io
