#pragma once

#include <nanobind/nanobind.h>
#include <nanobind/stl/filesystem.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include "src/run/request.h"

// What the module's functions share: reading their options, and letting other threads run.
namespace multibeam::python {

namespace nb = nanobind;

template <class Work>
auto without_gil(const Work& work) {
  const nb::gil_scoped_release released;
  return work();
}

// Leaves `field` alone if the option is absent or None.
template <class Field>
void take(const nb::dict& options, const char* key, Field& field) {
  if (!options.contains(key) || options[key].is_none()) return;
  if (!nb::try_cast(options[key], field)) {
    throw nb::type_error(
        (std::string{key} + " cannot be " + nb::repr(options[key]).c_str()).c_str());
  }
}

template <class Value>
std::optional<Value> taken(const nb::dict& options, const char* key) {
  std::optional<Value> value;
  take(options, key, value);
  return value;
}

std::optional<run::Range> range_in(const nb::dict& options, const char* key);
io::RecordingOverrides overrides_in(const nb::dict& options);

}  // namespace multibeam::python
