#include "arrays.hpp"

#include <algorithm>

#include "ingot/error.hpp"

namespace ingot::python {
namespace {

nb::dlpack::dtype dlpack_type(DType dtype) {
  using Code = nb::dlpack::dtype_code;
  const Code code = [&] {
    if (dtype == DType::boolean) return Code::Bool;
    if (dtype == DType::bf16) return Code::Bfloat;
    if (dtype == DType::f8e4m3) return Code::Float8_E4M3FN;
    if (is_float(dtype)) return Code::Float;
    return is_coded(dtype) || name_of(dtype).starts_with('u') ? Code::UInt : Code::Int;
  }();
  return {static_cast<std::uint8_t>(code), static_cast<std::uint8_t>(8 * size_of(dtype)), 1};
}

DType dtype_of(const nb::dlpack::dltensor& source) {
  for (int i = 0; i <= static_cast<int>(DType::f64); ++i) {
    if (dlpack_type(static_cast<DType>(i)) == source.dtype) return static_cast<DType>(i);
  }
  throw Error({.cause = "its elements are not booleans, integers or floats of 8 to 64 bits",
               .fix = "convert it to the type that the model takes"});
}

Device device_of(const nb::dlpack::dltensor& source) {
  switch (source.device.device_type) {
    case nb::device::cpu::value:
    case nb::device::cuda_host::value: return Device::cpu();
    case nb::device::cuda::value:
    case nb::device::cuda_managed::value: return Device::cuda(source.device.device_id);
    default: throw Error({.cause = "it is neither in host memory nor on an NVIDIA GPU", .fix = "move it to either"});
  }
}

bool is_row_major(const Sizes& shape, const std::int64_t* strides) {
  if (!strides || std::ranges::count(shape, 0) > 0) return true;
  std::int64_t dense = 1;
  for (std::size_t axis = shape.size(); axis-- > 0;) {
    if (shape[axis] != 1 && strides[axis] != dense) return false;
    dense *= shape[axis];
  }
  return true;
}

nb::capsule keeper_of(const Array& array) {
  return {new Array(array), [](void* kept) noexcept { delete static_cast<Array*>(kept); }};
}

}  // namespace

Array import_tensor(const nb::dlpack::dltensor& source, std::shared_ptr<const void> owner) {
  Sizes shape(source.shape, source.shape + source.ndim);
  if (!is_row_major(shape, source.strides)) {
    throw Error({.cause = "its elements are not contiguous in row-major order",
                 .fix = "make it contiguous first, as with tensor.contiguous()"});
  }
  return {dtype_of(source), std::move(shape), static_cast<std::byte*>(source.data) + source.byte_offset,
          device_of(source), std::move(owner)};
}

Array import_array(const nb::ndarray<nb::ro>& source) {
  // DLPack has no constant pointers.
  const nb::dlpack::dltensor tensor{.data = const_cast<void*>(source.data()),
                                    .device = {source.device_type(), source.device_id()},
                                    .ndim = static_cast<std::int32_t>(source.ndim()),
                                    .dtype = source.dtype(),
                                    .shape = const_cast<std::int64_t*>(source.shape_ptr()),
                                    .strides = const_cast<std::int64_t*>(source.stride_ptr())};
  return import_tensor(tensor, std::make_shared<const nb::ndarray<nb::ro>>(source));
}

DType numeric_type_named(std::string_view name) {
  for (int i = 0; i <= static_cast<int>(DType::u2); ++i) {
    const auto dtype = static_cast<DType>(i);
    if (name_of(dtype) == name && (is_numeric(dtype) || is_coded(dtype))) return dtype;
  }
  throw Error({.cause = "no model takes buffers of " + std::string(name),
               .fix = "convert it to the type that the model takes"});
}

Array renamed_array(const Array& bits, std::string_view type_name) {
  const DType dtype = numeric_type_named(type_name);
  if (size_of(dtype) != size_of(bits.dtype())) throw Error({.cause = "its elements have another width"});
  return {dtype, bits.shape(), bits.data(), bits.device(), std::make_shared<const Array>(bits)};
}

nb::ndarray<nb::array_api> export_array(const Array& array) {
  const std::vector<std::size_t> shape(array.shape().begin(), array.shape().end());
  const int device_type = array.device().is_gpu() ? nb::device::cuda::value : nb::device::cpu::value;
  return {array.data(), shape.size(),        shape.data(), keeper_of(array), nullptr, dlpack_type(array.dtype()),
          device_type,  array.device().index};
}

nb::ndarray<nb::numpy> export_numpy(const Array& array) {
  const std::vector<std::size_t> shape(array.shape().begin(), array.shape().end());
  return {array.data(), shape.size(), shape.data(), keeper_of(array), nullptr, dlpack_type(array.dtype())};
}

nb::ndarray<nb::numpy, std::uint8_t> export_host_bytes(const Array& array) {
  const Array host = array.to(Device::cpu());
  return {host.data<std::uint8_t>(), {host.bytes()}, keeper_of(host)};
}

}  // namespace ingot::python
