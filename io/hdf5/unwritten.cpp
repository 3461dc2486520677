#include "io/hdf5/unwritten.h"

#include <hdf5.h>

#include <algorithm>
#include <cmath>

#include "io/hdf5/stored_chunk.h"
#include "io/hdf5/values.h"

namespace multibeam::io::hdf5 {
namespace {

bool is_written(const Dataset& dataset, const std::vector<hsize_t>& corner) {
  const Handle& handle = dataset.handle();
  hsize_t bytes = 0;
  if (H5Dget_chunk_storage_size(handle.id(), corner.data(), &bytes) < 0 || bytes == 0) return false;
  // Without a filter, an absent chunk has a size too. Looking up its address walks the whole index,
  // so a small one is quicker to fetch.
  constexpr hsize_t most_fetched_bytes = 1 << 20;
  std::uint32_t skipped_filters = 0;
  if (bytes <= most_fetched_bytes) {
    std::vector<std::byte> stored(bytes);
    return read_stored_chunk(handle, corner, skipped_filters, stored) >= 0;
  }
  haddr_t address = HADDR_UNDEF;
  handle.check(
      H5Dget_chunk_info_by_coord(handle.id(), corner.data(), &skipped_filters, &address, &bytes),
      dataset.name());
  return address != HADDR_UNDEF;
}

}  // namespace

// Asking after a chunk drops it from the library's cache, so whole datasets are spared that.
UnwrittenChunks::UnwrittenChunks(const Dataset& dataset)
    : dataset_{dataset}, chunk_shape_{dataset.chunk_shape()} {
  if (chunk_shape_.empty()) return;
  const auto lock = lock_library();
  const std::vector<std::int64_t> shape = dataset.shape();
  double all = 1;
  for (std::size_t axis = 0; axis < shape.size(); ++axis) {
    all *= std::ceil(static_cast<double>(shape[axis]) / static_cast<double>(chunk_shape_[axis]));
  }
  const Handle& handle = dataset.handle();
  const Handle space = handle.own(H5Dget_space(handle.id()), dataset.name());
  hsize_t written = 0;
  if (H5Dget_num_chunks(handle.id(), space.id(), &written) >= 0 &&
      static_cast<double>(written) >= all) {
    chunk_shape_.clear();
  }
}

bool UnwrittenChunks::mark(std::span<const std::int64_t> start, std::span<const std::int64_t> count,
                           std::span<const std::int64_t> out_shape, std::size_t element_bytes,
                           void* out) const {
  if (chunk_shape_.empty() || std::ranges::count(count, 0) > 0) return false;
  const auto lock = lock_library();
  const Handle& handle = dataset_.handle();
  const Handle space = make_space(handle, out_shape);
  const Handle element = handle.own(H5Tcreate(H5T_OPAQUE, element_bytes), dataset_.name());
  const std::vector ones(element_bytes, std::byte{0xFF});
  const std::size_t rank = start.size();
  std::vector<hsize_t> corner(rank), first(rank), size(rank);
  bool any = false;
  for (std::int64_t index = 0;; ++index) {
    std::int64_t rest = index;
    for (std::size_t axis = 0; axis < rank; ++axis) {
      const std::int64_t step = chunk_shape_[axis];
      const std::int64_t end = start[axis] + count[axis];
      const std::int64_t chunks = (end - 1) / step - start[axis] / step + 1;
      const std::int64_t at = (start[axis] / step + rest % chunks) * step;
      rest /= chunks;
      corner[axis] = at;
      first[axis] = std::max(at, start[axis]) - start[axis];
      size[axis] = std::min(at + step, end) - std::max(at, start[axis]);
    }
    if (rest > 0) return any;
    if (is_written(dataset_, corner)) continue;
    any = true;
    handle.check(H5Sselect_hyperslab(space.id(), H5S_SELECT_SET, first.data(), nullptr, size.data(),
                                     nullptr),
                 dataset_.name());
    handle.check(H5Dfill(ones.data(), element.id(), out, element.id(), space.id()),
                 dataset_.name());
  }
}

}  // namespace multibeam::io::hdf5
