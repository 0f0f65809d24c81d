#include "plain_call.hpp"

#include <nanobind/stl/string.h>

#include <algorithm>
#include <array>
#include <bit>

#include "arrays.hpp"
#include "ingot/error.hpp"
#include "strings.hpp"

namespace ingot::python {
namespace {

using Letter = std::pair<std::string_view, DType>;

/// As the buffer protocol spells them on 64-bit Linux.
constexpr auto letters = std::to_array<Letter>({{"f", DType::f32},
                                                {"l", DType::i64},
                                                {"i", DType::i32},
                                                {"B", DType::u8},
                                                {"?", DType::boolean},
                                                {"d", DType::f64},
                                                {"e", DType::f16},
                                                {"b", DType::i8},
                                                {"h", DType::i16},
                                                {"H", DType::u16},
                                                {"I", DType::u32},
                                                {"L", DType::u64}});

/// The last user may be a thread without the interpreter's lock.
struct HeldBuffer {
  HeldBuffer() = default;
  HeldBuffer(const HeldBuffer&) = delete;
  HeldBuffer& operator=(const HeldBuffer&) = delete;
  ~HeldBuffer() {
    if (view.obj == nullptr || !nb::is_alive()) return;
    const nb::gil_scoped_acquire locked;
    PyBuffer_Release(&view);
  }

  Py_buffer view{};
};

std::optional<Array> plain_numpy(nb::handle value, Access access) {
  const int writable = access == Access::write ? PyBUF_WRITABLE : 0;
  const auto held = std::make_shared<HeldBuffer>();
  const Py_buffer& view = held->view;
  if (PyObject_GetBuffer(value.ptr(), &held->view, PyBUF_C_CONTIGUOUS | PyBUF_FORMAT | writable) != 0) {
    PyErr_Clear();
    return std::nullopt;
  }
  const std::string_view letter = view.format;
  if (letter == "O") {
    try {
      return import_strings(value);
    } catch (const Error&) {
      return std::nullopt;
    }
  }
  const auto* found = std::ranges::find(letters, letter, &Letter::first);
  if (found == letters.end() || reinterpret_cast<std::uintptr_t>(view.buf) % view.itemsize != 0) return std::nullopt;
  return Array(found->second, Sizes(view.shape, view.shape + view.ndim), view.buf, Device::cpu(), held);
}

}  // namespace

std::optional<Arrays> plain_arrays(nb::handle values, Exchange& exchange, Access access) {
  if (!PyDict_CheckExact(values.ptr())) return std::nullopt;
  Arrays arrays;
  for (const auto& [key, value] : nb::borrow<nb::dict>(values)) {
    std::string name;
    const bool is_numpy = std::string_view(Py_TYPE(value.ptr())->tp_name) == "numpy.ndarray";
    std::optional<Array> array = is_numpy ? plain_numpy(value, access) : exchange.take(value, access);
    if (!array || !nb::try_cast(key, name)) return std::nullopt;
    arrays.emplace(std::move(name), std::move(*array));
  }
  return arrays;
}

bool enqueue_plain(Context& context, nb::handle inputs, nb::handle outputs, std::uintptr_t stream_handle) {
  auto* const stream = std::bit_cast<Stream>(stream_handle);
  Exchange exchange(stream);
  const std::optional<Arrays> sources = plain_arrays(inputs, exchange, Access::read);
  const std::optional<Arrays> targets = sources ? plain_arrays(outputs, exchange, Access::write) : std::nullopt;
  if (!sources || !targets) return false;
  const Interruptible scope;
  context.enqueue(*sources, *targets, stream);
  return true;
}

nb::dict plain_results(const Arrays& results, const nb::list& names, nb::handle convert) {
  nb::dict named;
  for (const nb::handle name : names) {
    const auto found = results.find(nb::cast<std::string>(name));
    if (found == results.end()) {
      named[name] = nb::none();
      continue;
    }
    const Array& result = found->second;
    const bool is_plain = !result.device().is_gpu() && std::ranges::count(letters, result.dtype(), &Letter::second) > 0;
    named[name] = is_plain ? nb::cast(export_numpy(result)) : convert(nb::cast(result, nb::rv_policy::copy));
  }
  return named;
}

}  // namespace ingot::python
