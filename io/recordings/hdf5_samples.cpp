#include "io/recordings/hdf5_samples.h"

#include <hdf5.h>

#include <array>

#include "io/text.h"

namespace multibeam::io {
namespace {

using hdf5::Handle;

bool is_number(hid_t type) {
  return H5Tget_class(type) == H5T_INTEGER || H5Tget_class(type) == H5T_FLOAT;
}

// Nothing for a number that only the library can convert, such as a float of 16 bits, which has
// several layouts.
std::optional<SampleType> plain_type(hid_t type) {
  using Number = SampleType::Number;
  SampleType plain{.component_bytes = static_cast<int>(H5Tget_size(type)),
                   .big_endian = H5Tget_order(type) == H5T_ORDER_BE};
  if (H5Tget_class(type) == H5T_INTEGER) {
    plain.number =
        H5Tget_sign(type) == H5T_SGN_NONE ? Number::unsigned_integer : Number::signed_integer;
  } else if (plain.component_bytes == 2) {
    return std::nullopt;
  }
  if (!plain.is_supported() || H5Tget_precision(type) != 8 * H5Tget_size(type)) return std::nullopt;
  return plain;
}

std::string member_name(hid_t compound, unsigned index) {
  char* const letters = H5Tget_member_name(compound, index);
  std::string name = letters != nullptr ? letters : "";
  H5free_memory(letters);
  return name;
}

// "i" is the imaginary part beside "r", and the real part beside "q".
bool is_imaginary_first(const std::string& first, const std::string& second) {
  return (first.starts_with('i') && second.starts_with('r')) ||
         (first.starts_with('q') && second.starts_with('i'));
}

}  // namespace

std::optional<Hdf5SampleType> Hdf5SampleType::of(const hdf5::Dataset& dataset) {
  const auto lock = hdf5::lock_library();
  const Handle& owner = dataset.handle();
  const std::string& subject = dataset.name();
  const Handle stored = owner.own(H5Dget_type(owner.id()), subject);
  if (is_number(stored.id())) {
    const auto plain = plain_type(stored.id());
    SampleType type = plain.value_or(SampleType{});
    type.is_complex = false;
    return Hdf5SampleType{owner.own(H5Tcopy(plain ? stored.id() : H5T_NATIVE_FLOAT), subject),
                          type};
  }
  if (H5Tget_class(stored.id()) != H5T_COMPOUND || H5Tget_nmembers(stored.id()) != 2)
    return std::nullopt;
  const Handle first = owner.own(H5Tget_member_type(stored.id(), 0), subject);
  const Handle second = owner.own(H5Tget_member_type(stored.id(), 1), subject);
  if (!is_number(first.id()) || !is_number(second.id())) return std::nullopt;

  // The library matches members by name, so the memory type must have the file's own.
  std::array names{member_name(stored.id(), 0), member_name(stored.id(), 1)};
  if (is_imaginary_first(lower_case(names[0]), lower_case(names[1]))) std::swap(names[0], names[1]);
  const auto plain = H5Tequal(first.id(), second.id()) > 0 ? plain_type(first.id()) : std::nullopt;
  const SampleType type = plain.value_or(SampleType{});
  Handle memory = owner.own(H5Tcreate(H5T_COMPOUND, type.bytes()), subject);
  for (std::size_t i = 0; i < names.size(); ++i) {
    owner.check(H5Tinsert(memory.id(), names.at(i).c_str(), i * type.component_bytes,
                          plain ? first.id() : H5T_NATIVE_FLOAT),
                subject);
  }
  return Hdf5SampleType{std::move(memory), type};
}

}  // namespace multibeam::io
