// Moves arrays between Python and Ingot without copying them.
#pragma once

#include <nanobind/nanobind.h>
#include <nanobind/ndarray.h>

#include "ingot/array.hpp"

namespace ingot::python {

namespace nb = nanobind;

/// A view that keeps `owner` alive. Throws if its type, device or strides are of no use to an engine.
Array import_tensor(const nb::dlpack::dltensor& source, std::shared_ptr<const void> owner);
/// The same, and it keeps `source` alive.
Array import_array(const nb::ndarray<nb::ro>& source);

/// From NumPy's name for it. Coded types count.
DType numeric_type_named(std::string_view name);

/// `bits` as the type with this name and the same width, which DLPack cannot express.
Array renamed_array(const Array& bits, std::string_view type_name);

/// An object with `__dlpack__` that keeps `array` alive.
nb::ndarray<nb::array_api> export_array(const Array& array);

/// A NumPy array that keeps `array` alive. It is in host memory, and of a type that NumPy has.
nb::ndarray<nb::numpy> export_numpy(const Array& array);

/// The bytes of the array in host memory, as a NumPy vector.
nb::ndarray<nb::numpy, std::uint8_t> export_host_bytes(const Array& array);

}  // namespace ingot::python
