#pragma once

#include <hdf5.h>

#include <span>

#include "io/hdf5/handle.h"

namespace multibeam::io::hdf5 {

// A chunk's bytes as the file has them, before any filter. Negative on failure.
inline herr_t read_stored_chunk(const Handle& dataset, std::span<const hsize_t> corner,
                                std::uint32_t& skipped_filters, std::span<std::byte> out) {
#if H5_VERS_MAJOR >= 2
  std::size_t bytes = out.size();
  const herr_t status = H5Dread_chunk2(dataset.id(), H5P_DEFAULT, corner.data(), &skipped_filters,
                                       out.data(), &bytes);
  return bytes > out.size() ? -1 : status;  // it then succeeds, having read nothing
#else
  return H5Dread_chunk(dataset.id(), H5P_DEFAULT, corner.data(), &skipped_filters, out.data());
#endif
}

}  // namespace multibeam::io::hdf5
