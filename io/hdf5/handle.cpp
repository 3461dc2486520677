#include "io/hdf5/handle.h"

#include <fmt/format.h>
#include <hdf5.h>

#include <cstdlib>
#include <string>
#include <type_traits>
#include <utility>

#include "io/error.h"
#include "io/input_file.h"
#include "io/output_file.h"
#include "io/text.h"

namespace multibeam::io::hdf5 {
namespace {

static_assert(std::is_same_v<Id, hid_t>);

// The library's own words for the innermost cause of the last failure.
std::string last_cause() {
  std::string cause;
  const H5E_walk2_t keep_telling = [](unsigned depth, const H5E_error2_t* error, void* kept) {
    const std::string_view text = error->desc != nullptr ? error->desc : "";
    // A missing filter shows innermost as a missing plugin folder.
    if (depth == 0 || text.starts_with("required filter")) *static_cast<std::string*>(kept) = text;
    return herr_t{0};
  };
  H5Ewalk2(H5E_DEFAULT, H5E_WALK_UPWARD, keep_telling, &cause);
  return cause;
}

}  // namespace

std::unique_lock<std::recursive_mutex> lock_library() {
  static std::recursive_mutex mutex;
  std::unique_lock lock{mutex};
  // The library's exit handler crashes on a file that a full disk kept it from closing.
  [[maybe_unused]] static const herr_t once = H5dont_atexit();
  [[maybe_unused]] thread_local const herr_t quiet = H5Eset_auto2(H5E_DEFAULT, nullptr, nullptr);
  return lock;
}

Handle::Handle(Id id, std::shared_ptr<const Origin> origin, std::string_view subject)
    : id_{id}, origin_{std::move(origin)} {
  check(id, subject);
}

Handle::Handle(Handle&& other) noexcept
    : id_{std::exchange(other.id_, H5I_INVALID_HID)}, origin_{std::move(other.origin_)} {}

Handle& Handle::operator=(Handle&& other) noexcept {
  std::swap(id_, other.id_);
  std::swap(origin_, other.origin_);
  return *this;
}

Handle::~Handle() {
  if (id_ < 0) return;
  const auto lock = lock_library();
  H5Idec_ref(id_);
}

void Handle::close() {
  const auto lock = lock_library();
  if (id_ >= 0) check(H5Idec_ref(std::exchange(id_, H5I_INVALID_HID)), "the file");
}

void Handle::check_read(int status, std::string_view subject) const {
  for (const auto& [path, size] : *origin_->sizes) {
    std::error_code gone;  // what is open can still be read
    if (std::filesystem::file_size(path, gone) < size) {
      refuse_file(path, "has become shorter; was it changed while in use?");
    }
  }
  check(status, subject);
}

void Handle::fail(std::string_view subject) const {
  const std::string cause = last_cause();
  const std::string brief = cause.substr(0, cause.find_first_of(":\n"));
  if (origin_->writing) {
    constexpr std::string_view errno_label = "errno = ";
    if (const std::size_t at = cause.find(errno_label); at != std::string::npos) {
      const std::string_view rest = std::string_view{cause}.substr(at + errno_label.size());
      fail_writing(origin_->path, static_cast<int>(to_integer(split(rest, ',')[0]).value_or(0)));
    }
    throw MachineError{printable(fmt::format("{}: could not write {} ({}); check the disk",
                                             origin_->path.string(), subject, brief))};
  }
  std::string_view advice = "the file is damaged or cut short, so copy it again";
  if (cause.starts_with("required filter")) {
    advice = "install that HDF5 plugin and set HDF5_PLUGIN_PATH, or save the data with gzip";
  } else if (cause.starts_with("bad version number for datatype")) {
    advice = "if it has HDF5 2's complex type, save it as a compound of two floats";
  }
  refuse_file(origin_->path, fmt::format("cannot read {} ({}); {}", subject, brief, advice));
}

}  // namespace multibeam::io::hdf5
