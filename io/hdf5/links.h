#pragma once

#include <exception>
#include <string>
#include <vector>

#include "io/hdf5/handle.h"

// HDF5 has three ways to lead into other files: external links, virtual datasets and external
// storage. This keeps all three inside the first file's folder. The caller holds the library's
// lock.
namespace multibeam::io::hdf5 {

// Of each open dataset, unless one filtered chunk is larger.
inline constexpr std::size_t chunk_cache_bytes = std::size_t{8} << 20;

std::vector<std::int64_t> chunk_shape_of(const Handle& dataset);
// 0 unless the dataset is compressed or has checksums.
std::size_t filtered_chunk_bytes(const Handle& dataset);

class LinkGuard {
 public:
  explicit LinkGuard(const Handle& location);
  LinkGuard(const LinkGuard&) = delete;
  LinkGuard& operator=(const LinkGuard&) = delete;

  [[nodiscard]] bool exists(const std::string& path);
  // A group or a dataset.
  [[nodiscard]] Handle open(const std::string& path, int depth = 0);

 private:
  void check_sources(const Handle& dataset, int depth) const;
  void rethrow_refusal() const;

  const Handle& location_;
  Handle access_;
  std::exception_ptr refusal_;  // it cannot be thrown through the library
};

// An HDF5 property list that turns off file locks, which many cluster file systems lack.
Handle file_access(const std::shared_ptr<const Origin>& origin);

}  // namespace multibeam::io::hdf5
