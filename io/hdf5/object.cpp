#include <fmt/format.h>
#include <hdf5.h>

#include <array>

#include "io/hdf5/file.h"
#include "io/hdf5/links.h"
#include "io/hdf5/values.h"
#include "io/input_file.h"
#include "io/text.h"

namespace multibeam::io::hdf5 {
namespace {

std::string subject_of(const Object& object, const std::string& key) {
  return fmt::format("the attribute {} of {}", key, object.name());
}

template <class Number>
std::optional<Number> attribute_as(const Object& object, const std::string& key,
                                   std::optional<Number> (*convert)(std::string_view)) {
  const auto text = object.text_attribute(key);
  if (!text) return std::nullopt;
  if (const auto number = convert(*text)) return number;
  refuse_file(object.handle().origin().path,
              fmt::format("{} is {}, not a usable number; correct it", subject_of(object, key),
                          in_quotes(*text)));
}

void set_attribute(const Object& object, const std::string& key, hid_t type,
                   std::span<const std::int64_t> shape, const void* values) {
  const Handle& owner = object.handle();
  const std::string subject = subject_of(object, key);
  if (object.has_attribute(key)) owner.check(H5Adelete(owner.id(), key.c_str()), subject);
  const Handle space = make_space(owner, shape);
  const Handle attribute = owner.own(
      H5Acreate2(owner.id(), key.c_str(), type, space.id(), H5P_DEFAULT, H5P_DEFAULT), subject);
  owner.check(H5Awrite(attribute.id(), type, values), subject);
}

Handle select_box(const Dataset& dataset, std::span<const std::int64_t> start,
                  std::span<const std::int64_t> count) {
  Handle space = dataset.handle().own(H5Dget_space(dataset.handle().id()), dataset.name());
  if (H5Sget_simple_extent_ndims(space.id()) != std::ssize(start)) {
    refuse_file(space.origin().path, dataset.name() + " has the wrong number of dimensions");
  }
  if (start.empty()) return space;  // a scalar
  const std::vector<hsize_t> corner(start.begin(), start.end());
  const std::vector<hsize_t> sizes(count.begin(), count.end());
  space.check(H5Sselect_hyperslab(space.id(), H5S_SELECT_SET, corner.data(), nullptr, sizes.data(),
                                  nullptr),
              dataset.name());
  return space;
}

}  // namespace

bool Object::has_attribute(const std::string& key) const {
  const auto lock = lock_library();
  return handle_.check(H5Aexists(handle_.id(), key.c_str()), subject_of(*this, key)) > 0;
}

std::vector<std::string> Object::texts_attribute(const std::string& key) const {
  const auto lock = lock_library();
  if (!has_attribute(key)) return {};
  const std::string subject = subject_of(*this, key);
  return read_texts(handle_.own(H5Aopen(handle_.id(), key.c_str(), H5P_DEFAULT), subject), subject);
}

std::optional<std::string> Object::text_attribute(const std::string& key) const {
  std::vector<std::string> texts = texts_attribute(key);
  if (texts.empty()) return std::nullopt;
  if (texts.size() > 1) {
    refuse_file(handle_.origin().path,
                fmt::format("{} has {} values; give it one", subject_of(*this, key), texts.size()));
  }
  return std::move(texts.front());
}

std::optional<double> Object::number_attribute(const std::string& key) const {
  return attribute_as(*this, key, to_number);
}

std::optional<std::int64_t> Object::integer_attribute(const std::string& key) const {
  return attribute_as(*this, key, to_integer);
}

void Object::set_text(const std::string& key, const std::string& value) {
  const auto lock = lock_library();
  const char* const letters = value.c_str();
  set_attribute(*this, key, text_type(handle_).id(), {}, static_cast<const void*>(&letters));
}

void Object::set_number(const std::string& key, double value) {
  const auto lock = lock_library();
  set_attribute(*this, key, H5T_NATIVE_DOUBLE, {}, &value);
}

void Object::set_numbers(const std::string& key, std::span<const double> values) {
  const auto lock = lock_library();
  set_attribute(*this, key, H5T_NATIVE_DOUBLE, std::array{std::ssize(values)}, values.data());
}

void Object::set_integer(const std::string& key, std::int64_t value) {
  const auto lock = lock_library();
  set_attribute(*this, key, H5T_NATIVE_INT64, {}, &value);
}

std::vector<std::int64_t> Dataset::shape() const {
  const auto lock = lock_library();
  const Handle space = handle_.own(H5Dget_space(handle_.id()), name_);
  std::array<hsize_t, H5S_MAX_RANK> sizes{};
  const int rank = space.check(H5Sget_simple_extent_dims(space.id(), sizes.data(), nullptr), name_);
  for (const hsize_t size : sizes) {
    if (size >> 62U != 0) refuse_file(space.origin().path, name_ + " has an impossible size");
  }
  return {sizes.begin(), sizes.begin() + rank};
}

std::vector<double> Dataset::numbers() const {
  const auto lock = lock_library();
  return read_numbers(handle_, name_);
}

std::vector<std::int64_t> Dataset::integers() const {
  const auto lock = lock_library();
  return read_integers(handle_, name_);
}

std::vector<std::string> Dataset::texts() const {
  const auto lock = lock_library();
  return read_texts(handle_, name_);
}

std::vector<std::int64_t> Dataset::chunk_shape() const {
  const auto lock = lock_library();
  return chunk_shape_of(handle_);
}

std::int64_t Dataset::reading_bytes() const {
  const auto lock = lock_library();
  // Beside the cache, a filter holds what it reads and what it writes.
  const std::size_t chunk_bytes = filtered_chunk_bytes(handle_);
  return static_cast<std::int64_t>(std::max(chunk_bytes, chunk_cache_bytes) + 2 * chunk_bytes);
}

void Dataset::read(Id memory_type, std::span<const std::int64_t> start,
                   std::span<const std::int64_t> count, void* out) const {
  const auto lock = lock_library();
  const Handle box = select_box(*this, start, count);
  const Handle memory = make_space(handle_, count);
  handle_.check_read(H5Dread(handle_.id(), memory_type, memory.id(), box.id(), H5P_DEFAULT, out),
                     name_);
}

void Dataset::write(Id memory_type, std::span<const std::int64_t> start,
                    std::span<const std::int64_t> count, const void* values) {
  const auto lock = lock_library();
  const Handle box = select_box(*this, start, count);
  const Handle memory = make_space(handle_, count);
  handle_.check(H5Dwrite(handle_.id(), memory_type, memory.id(), box.id(), H5P_DEFAULT, values),
                name_);
}

void Dataset::flush() {
  const auto lock = lock_library();
  handle_.check(H5Dflush(handle_.id()), name_);
}

}  // namespace multibeam::io::hdf5
