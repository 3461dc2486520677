#pragma once

#include <nanobind/nanobind.h>

namespace multibeam::python {

// A survey's queries and verdicts.
void bind_survey(nanobind::module_& module);

}  // namespace multibeam::python
