#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "io/hdf5/file.h"

namespace multibeam::io::hdf5 {

// The chunks of a dataset that were never written, for which the library gives its fill value.
class UnwrittenChunks {
 public:
  explicit UnwrittenChunks(const Dataset& dataset);  // which must outlive this

  // Sets every bit of their elements, which makes a float NaN, in a box that was read into the
  // corner of an array of `out_shape`. Returns whether the box holds any.
  bool mark(std::span<const std::int64_t> start, std::span<const std::int64_t> count,
            std::span<const std::int64_t> out_shape, std::size_t element_bytes, void* out) const;

 private:
  const Dataset& dataset_;
  std::vector<std::int64_t> chunk_shape_;  // empty if all were written
};

}  // namespace multibeam::io::hdf5
