#pragma once

#include <nanobind/nanobind.h>

namespace ingot::python {

void bind_inspection(nanobind::module_& module);

}  // namespace ingot::python
