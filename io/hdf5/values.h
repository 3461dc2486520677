#pragma once

#include <cstddef>
#include <span>
#include <string>
#include <vector>

#include "io/hdf5/handle.h"

// What attributes and datasets share. The caller holds the library's lock.
namespace multibeam::io::hdf5 {

// No attribute or descriptive dataset may be larger.
inline constexpr std::size_t most_metadata_bytes = std::size_t{256} << 20;

// All the values of an attribute or a dataset, which errors call `subject`.
std::vector<double> read_numbers(const Handle& source, const std::string& subject);
std::vector<std::int64_t> read_integers(const Handle& source, const std::string& subject);
// Numbers become text that gives them back exactly.
std::vector<std::string> read_texts(const Handle& source, const std::string& subject);

// UTF-8 of any length.
Handle text_type(const Handle& owner);

// Two floats, as h5py stores complex64.
Handle complex_type(const Handle& owner);

// An empty shape is a scalar.
Handle make_space(const Handle& owner, std::span<const std::int64_t> shape, bool can_grow = false);

}  // namespace multibeam::io::hdf5
