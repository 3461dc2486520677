#pragma once

#include <cstdint>
#include <filesystem>
#include <map>
#include <memory>
#include <mutex>
#include <string_view>

namespace multibeam::io::hdf5 {

using Id = std::int64_t;  // hid_t

// Hold it during any call to the HDF5 library, which is not always built for threads. The classes
// in this folder take it themselves.
[[nodiscard]] std::unique_lock<std::recursive_mutex> lock_library();

// What the objects of one file share.
struct Origin {
  std::filesystem::path path;  // as errors name it
  bool writing = false;
  bool allow_outside_links = false;
  // Each file that is read, linked ones too, with the size that it was first seen to have.
  using Sizes = std::map<std::filesystem::path, std::uintmax_t>;
  std::shared_ptr<Sizes> sizes = std::make_shared<Sizes>();
};

// Owns one HDF5 identifier of any kind.
class Handle {
 public:
  // Checks `id`, the result of the call that opened or made it.
  Handle(Id id, std::shared_ptr<const Origin> origin, std::string_view subject);
  Handle(Handle&& other) noexcept;
  Handle& operator=(Handle&& other) noexcept;
  ~Handle();

  [[nodiscard]] Id id() const { return id_; }
  [[nodiscard]] const Origin& origin() const { return *origin_; }

  // Passes on the result of a call about `subject`. A failure becomes an InputError in a file that
  // is read and a MachineError in one that is written.
  template <class Status>
  Status check(Status status, std::string_view subject) const {
    if (status < 0) fail(subject);
    return status;
  }
  // As check(), for a call that read data. The library gives zeros for what a file no longer has.
  void check_read(int status, std::string_view subject) const;
  // Another identifier that belongs to the same file.
  [[nodiscard]] Handle own(Id id, std::string_view subject) const { return {id, origin_, subject}; }

  // Unlike the destructor, reports a failure to write what was cached.
  void close();

 private:
  [[noreturn]] void fail(std::string_view subject) const;

  Id id_;
  std::shared_ptr<const Origin> origin_;
};

}  // namespace multibeam::io::hdf5
