#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "io/hdf5/file.h"
#include "io/recordings/sample_type.h"

namespace multibeam::io {

// The elements of an HDF5 dataset as samples: plain numbers, or a compound of two under any names.
class Hdf5SampleType {
 public:
  // Nothing if the dataset holds anything else.
  static std::optional<Hdf5SampleType> of(const hdf5::Dataset& dataset);

  // Read as memory_type(), the elements are of type(). Where it can be, that is the file's own
  // type, because the library converts several times slower than decode_samples does.
  [[nodiscard]] hdf5::Id memory_type() const { return memory_type_.id(); }
  [[nodiscard]] const SampleType& type() const { return type_; }

 private:
  Hdf5SampleType(hdf5::Handle memory_type, SampleType type)
      : memory_type_{std::move(memory_type)}, type_{type} {}

  hdf5::Handle memory_type_;
  SampleType type_;
};

}  // namespace multibeam::io
