#pragma once

#include "python/calls.h"
#include "src/cutout/input_files.h"
#include "src/run/request.h"

// Arrays in memory as inputs, and files as arrays. The caller keeps each array alive.
namespace multibeam::python {

// `facts` holds the samples as "array" or the pixels as "power", and all that is known of them.
run::Input input_of(const nb::dict& facts);
cutout::InputFiles::Arrays arrays_of(const nb::list& facts);

// The classes that read voltages and power.
void bind_readers(nb::module_& module);

}  // namespace multibeam::python
