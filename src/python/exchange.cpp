#include "exchange.hpp"

#include "arrays.hpp"
#include "ingot/error.hpp"
#include "ingot/stream.hpp"

namespace ingot::python {
namespace {

// The layouts of DLPack 1.3, which nanobind does not declare.

struct Version {
  std::uint32_t major_number;
  std::uint32_t minor_number;
};

struct ManagedTensor {
  static constexpr std::uint64_t read_only = 1;

  Version version;
  void* manager;
  void (*release)(ManagedTensor* self);
  std::uint64_t flags;
  nb::dlpack::dltensor tensor;
};

/// Each function returns 0, or sets a Python exception.
struct Api {
  Version version;
  const Api* older;
  void* allocate;
  int (*share)(void* object, ManagedTensor** result);
  void* to_object;
  void* borrow;
  int (*current_stream)(std::int32_t device_type, std::int32_t device_index, void** result);
};

/// Null for a subclass, which may keep its data elsewhere and say so only in its `__dlpack__`.
const Api* api_of(nb::handle tensor) {
  static PyObject* const attribute = PyUnicode_InternFromString("__dlpack_c_exchange_api__");
  constexpr const char* capsule_name = "dlpack_exchange_api";
  PyObject* members = Py_TYPE(tensor.ptr())->tp_dict;
  PyObject* capsule = members ? PyDict_GetItem(members, attribute) : nullptr;
  if (!PyCapsule_IsValid(capsule, capsule_name)) return nullptr;
  const auto* api = static_cast<const Api*>(PyCapsule_GetPointer(capsule, capsule_name));
  while (api && api->version.major_number != 1) api = api->older;
  return api && api->current_stream ? api : nullptr;
}

/// PyTorch's API drops a tensor's gradient and its pending negation without a word.
bool is_more_than_its_data(nb::handle tensor) {
  static PyObject* const requires_grad = PyUnicode_InternFromString("requires_grad");
  static PyObject* const is_neg = PyUnicode_InternFromString("is_neg");
  if (nb::getattr(tensor, requires_grad, Py_False).is(Py_True)) return true;
  const nb::object is_negated = nb::getattr(tensor, is_neg, Py_None);
  return !is_negated.is_none() && is_negated().is(Py_True);
}

void release(ManagedTensor* shared) {
  if (!shared->release || !nb::is_alive()) return;
  const nb::gil_scoped_acquire locked;
  shared->release(shared);
}

std::optional<Array> usable_view(const std::shared_ptr<ManagedTensor>& shared, Access access) {
  if (access == Access::write && (shared->flags & ManagedTensor::read_only) != 0) return std::nullopt;
  try {
    Array array = import_tensor(shared->tensor, shared);
    if (reinterpret_cast<std::uintptr_t>(array.data()) % size_of(array.dtype()) != 0) return std::nullopt;
    return array;
  } catch (const Error&) {
    return std::nullopt;
  }
}

std::nullopt_t declined() {
  PyErr_Clear();
  return std::nullopt;
}

}  // namespace

std::optional<Array> Exchange::take(nb::handle tensor, Access access) {
  const Api* api = api_of(tensor);
  if (!api || is_more_than_its_data(tensor)) return std::nullopt;
  ManagedTensor* shared = nullptr;
  if (api->share(tensor.ptr(), &shared) != 0) return declined();
  std::optional<Array> array = usable_view({shared, release}, access);
  if (!array || !array->device().is_gpu()) return array;

  Stream producer = nullptr;
  if (api->current_stream(nb::device::cuda::value, array->device().index, &producer) != 0) return declined();
  const std::pair source(array->device(), producer);
  if (producer != consumer_ && last_awaited_ != source) {
    order_streams(array->device(), producer, consumer_);
    last_awaited_ = source;
  }
  return array;
}

}  // namespace ingot::python
