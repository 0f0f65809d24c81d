#include "strings.hpp"

#include <span>

#include "base/padded_strings.hpp"
#include "ingot/error.hpp"

namespace ingot::python {
namespace {

std::string_view bytes_of(PyObject* item) {
  if (PyBytes_Check(item)) return {PyBytes_AS_STRING(item), static_cast<std::size_t>(PyBytes_GET_SIZE(item))};
  if (!PyUnicode_Check(item)) {
    throw Error({.cause = std::string("it is not an array of numbers or of strings: it holds a ") +
                          Py_TYPE(item)->tp_name + " object",
                 .fix = "pass booleans, integers or floats, or make every element bytes or str"});
  }
  Py_ssize_t size = 0;
  const char* text = PyUnicode_AsUTF8AndSize(item, &size);
  if (text == nullptr) {
    PyErr_Clear();
    throw Error({.cause = "one of its strings is not valid Unicode", .fix = "pass that string as bytes"});
  }
  return {text, static_cast<std::size_t>(size)};
}

}  // namespace

Array import_strings(nb::handle source) {
  Py_buffer buffer;
  if (PyObject_GetBuffer(source.ptr(), &buffer, PyBUF_C_CONTIGUOUS | PyBUF_FORMAT) != 0) throw nb::python_error();
  const std::unique_ptr<Py_buffer, void (*)(Py_buffer*)> releaser(&buffer, PyBuffer_Release);
  Sizes shape(buffer.shape, buffer.shape + buffer.ndim);
  std::size_t count = 1;
  for (const std::int64_t size : shape) count *= size;

  const std::string_view item_format = buffer.format;
  if (!item_format.ends_with('O')) {
    const std::string_view elements(static_cast<const char*>(buffer.buf), buffer.len);
    return Array::of_strings(std::move(shape), unpad_strings(elements, count, item_format.ends_with('w')));
  }
  // A copy, since other threads may change the array while the engine runs.
  std::vector<std::string> strings;
  strings.reserve(count);
  for (PyObject* item : std::span(static_cast<PyObject**>(buffer.buf), count)) strings.emplace_back(bytes_of(item));
  return Array::of_strings(std::move(shape), std::move(strings));
}

nb::list export_strings(const Array& array) {
  nb::list items;
  for (const std::string_view text : array.strings()) items.append(nb::bytes(text.data(), text.size()));
  return items;
}

}  // namespace ingot::python
