// Copies strings between Python and Ingot.
#pragma once

#include <nanobind/nanobind.h>

#include "ingot/array.hpp"

namespace ingot::python {

namespace nb = nanobind;

/// `source` is a contiguous NumPy array of kind S or U, or of bytes and str objects. Text becomes UTF-8.
Array import_strings(nb::handle source);

/// One bytes object for each element.
nb::list export_strings(const Array& array);

}  // namespace ingot::python
