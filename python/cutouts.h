#pragma once

#include <nanobind/nanobind.h>

namespace multibeam::python {

// What lies around a row: voltages, waterfall and stamps.
void bind_cutouts(nanobind::module_& module);

}  // namespace multibeam::python
