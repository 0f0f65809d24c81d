#include "ingot/array.hpp"

#include <algorithm>
#include <cmath>

#include "backend/cuda/device.hpp"
#include "base/coded.hpp"
#include "ingot/stream.hpp"
#include "ir/tensor.hpp"
#include "runtime/target.hpp"

namespace ingot {
namespace {

size_t count_elements(const Sizes& shape) {
  for (const int64_t size : shape) require(size >= 0, "the shape {} has a negative size", shape);
  return element_count(shape);
}

/// long double holds every value of every type exactly.
template <class T>
long double exact(T value) {
  return static_cast<ArithmeticType<T>>(value);
}

/// Whether integers kept their values, and floats stayed finite.
bool survived(const Tensor& before, const Tensor& after) {
  return visit_dtype(before.dtype(), [&]<class From>() {
    return visit_dtype(after.dtype(), [&]<class To>() {
      return std::equal(before.data<From>(), before.data<From>() + before.size(), after.data<To>(), [](From a, To b) {
        return is_float(dtype_of<From>) ? std::isfinite(exact(b)) || !std::isfinite(exact(a)) : exact(a) == exact(b);
      });
    });
  });
}

Tensor decoded(const Tensor& codes) {
  const std::span values = coded_values(codes.dtype());
  Tensor numbers(DType::f32, codes.shape());
  std::ranges::transform(codes.bytes(), numbers.data<float>(),
                         [&](std::uint8_t code) { return values[code % values.size()]; });
  return is_coded_integer(codes.dtype()) ? numbers.cast(DType::i8) : numbers;
}

/// Nothing, if a number has no code of its own. How to round is for the model to say.
std::optional<Tensor> encoded_exactly(const Tensor& numbers, DType dtype) {
  std::map<double, std::uint8_t> code_of;
  std::optional<std::uint8_t> nan;
  const std::span values = coded_values(dtype);
  for (size_t code = 0; code < values.size(); ++code) {
    if (std::isnan(values[code])) {
      nan = code;
    } else {
      code_of.emplace(values[code], code);
    }
  }
  Tensor codes(dtype, numbers.shape());
  auto* next = codes.data<std::uint8_t>();
  for (const double number : numbers.to_vector<double>()) {
    if (std::isnan(number) ? !nan : !code_of.contains(number)) return std::nullopt;
    *next++ = std::isnan(number) ? *nan : code_of.at(number);
  }
  return codes;
}

Array holding(Tensor tensor) {
  const auto owner = std::make_shared<const Tensor>(std::move(tensor));
  return {owner->dtype(), owner->shape(), owner->data(), Device::cpu(), owner};
}

}  // namespace

Array::Array(DType dtype, Sizes shape) : Array(holding(Tensor(dtype, std::move(shape)))) {}

Array::Array(DType dtype, Sizes shape, const void* data, Device device, std::shared_ptr<const void> owner)
    : dtype_(dtype),
      shape_(std::move(shape)),
      size_(count_elements(shape_)),
      device_(device),
      data_(std::const_pointer_cast<void>(std::move(owner)), const_cast<void*>(data)) {
  require(data != nullptr || size_ == 0, "an array of shape {} has a null address", shape_);
  require(device.kind != Device::Kind::automatic, "an array is on the CPU or on a GPU, not on the device 'auto'");
  require(is_numeric(storage_of(dtype)) || !device.is_gpu(), "an array of strings must be in host memory");
}

Array Array::of_strings(Sizes shape, std::vector<std::string> strings) {
  require(strings.size() == count_elements(shape), "{} strings do not fill the shape {}", strings.size(), shape);
  struct Storage {
    std::vector<std::string> strings;
    std::vector<std::string_view> views;
  };
  const auto storage = std::make_shared<Storage>();
  storage->strings = std::move(strings);
  storage->views.assign(storage->strings.begin(), storage->strings.end());
  return {DType::string, std::move(shape), storage->views.data(), Device::cpu(), storage};
}

std::span<const std::string_view> Array::strings() const {
  require(dtype_ == DType::string, "an array of {} holds no strings", dtype_);
  return {data<std::string_view>(), size_};
}

Array Array::of_list(std::vector<Array> items) {
  const auto storage = std::make_shared<const std::vector<Array>>(std::move(items));
  return {DType::list, {}, storage.get(), Device::cpu(), storage};
}

std::span<const Array> Array::items() const {
  require(dtype_ == DType::list, "an array of {} is not a list", dtype_);
  return *data<std::vector<Array>>();
}

Array Array::to(Device device) const {
  if (dtype_ == DType::list) {
    std::vector<Array> moved;
    for (const Array& item : items()) moved.push_back(item.dtype() == DType::string ? item : item.to(device));
    return of_list(std::move(moved));
  }
  if (device == device_) return *this;
  const Device target = usable_device(device);
  if (target == device_) return *this;
  if (target.is_gpu() && device_.is_gpu()) return to(Device::cpu()).to(target);

  const auto memory = target.is_gpu() ? cuda::allocate(target.index, std::max<size_t>(bytes(), 1)) : nullptr;
  Array copy = memory ? Array(dtype_, shape_, memory.get(), target, memory) : Array(dtype_, shape_);
  copy_to(copy);
  return copy;
}

void Array::copy_to(const Array& target) const {
  require(is_numeric(storage_of(dtype_)) && target.dtype_ == dtype_ && target.shape_ == shape_,
          "{}{} cannot be copied into {}{}", dtype_, shape_, target.dtype_, target.shape_);
  if (const Device gpu = device_.is_gpu() ? device_ : target.device_; gpu.is_gpu()) {
    cuda::copy(gpu.index, target.data(), data(), bytes(), nullptr);
    synchronize(gpu, nullptr);
  } else {
    std::copy_n(data<char>(), bytes(), target.data<char>());
  }
}

Array Array::as(DType dtype) const {
  if (dtype == dtype_) return *this;
  // An empty list has no type of its own.
  if (size_ == 0) return {dtype, shape_};
  if (dtype == DType::string) {
    throw Error({.cause = format("it is {} but must be strings", dtype_), .fix = "pass bytes or text"});
  }
  if (!is_integer(dtype_) && !is_coded(dtype_) && !(is_float(dtype_) && (is_float(dtype) || is_coded(dtype)))) {
    throw Error({.cause = format("it is {} but must be {}", dtype_, dtype),
                 .fix = format("convert it to {}, if that keeps its meaning", dtype)});
  }
  const Array host = to(Device::cpu());
  const Tensor original(dtype_, shape_, {host.data<char>(), bytes()}, host.data_);
  if (is_coded(dtype_)) return holding(decoded(original)).as(dtype);
  std::optional<Tensor> converted = is_coded(dtype) ? encoded_exactly(original, dtype) : original.cast(dtype);
  if (!converted || (!is_coded(dtype) && !survived(original, *converted))) {
    throw Error({.cause = format("it is {} but must be {}, and some of its values do not fit that type", dtype_, dtype),
                 .fix = format("bring the values into the range of {}, or convert them yourself", dtype)});
  }
  return holding(std::move(*converted));
}

}  // namespace ingot
