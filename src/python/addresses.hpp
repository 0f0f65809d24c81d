// Buffers that Python knows only by their addresses.
#pragma once

#include <nanobind/nanobind.h>

namespace ingot::python {

void bind_addresses(nanobind::module_& module);

}  // namespace ingot::python
