#pragma once

#include <cstddef>
#include <memory>
#include <span>
#include <string_view>

#include "ir/type.hpp"

namespace ingot {

/// A dense, row-major array in host memory. Copies share the elements, which only their maker writes.
class Tensor {
 public:
  Tensor() = default;
  /// Zeros.
  Tensor(DType dtype, Ints shape);
  /// Borrows `bytes`, which `owner` keeps alive; copies them if they are misaligned. Throws if their number is wrong.
  Tensor(DType dtype, Ints shape, std::string_view bytes, std::shared_ptr<const void> owner);

  template <class T>
  static Tensor of(Ints shape, const std::vector<T>& values) {
    Tensor tensor(dtype_of<T>, std::move(shape));
    require(std::ssize(values) == tensor.size(), "{} values do not fill the shape {}", values.size(), tensor.shape());
    std::copy(values.begin(), values.end(), tensor.data<T>());
    return tensor;
  }

  /// Copies the strings' bytes.
  static Tensor of_strings(Ints shape, std::span<const std::string> strings);
  static Tensor of_list(std::vector<Tensor> items);

  DType dtype() const { return dtype_; }
  const Ints& shape() const { return shape_; }
  Type type() const { return {dtype_, to_shape(shape_)}; }
  int64_t size() const { return size_; }
  std::string_view bytes() const { return {data<char>(), static_cast<size_t>(size_) * size_of(dtype_)}; }

  template <class T = std::byte>
  const T* data() const {
    return static_cast<const T*>(data_.get());
  }
  template <class T = std::byte>
  T* data() {
    return static_cast<T*>(data_.get());
  }

  std::span<const std::string_view> strings() const { return {data<std::string_view>(), static_cast<size_t>(size_)}; }
  /// Keeps `owner` alive for as long as the elements are, since strings point into it.
  void retain(std::shared_ptr<const void> owner);
  /// What keeps the elements alive.
  std::shared_ptr<const void> owner() const { return data_; }

  /// Of a list. An item that was never set is a default Tensor, which has no data.
  const std::vector<Tensor>& items() const { return *data<std::vector<Tensor>>(); }
  /// The same, moved out if no other tensor shares them, so that a loop can fill a list in linear time.
  std::vector<Tensor> take_items() const;

  /// The same elements under another shape.
  Tensor reshaped(Ints shape) const;
  /// Converted as `scalar::convert` does.
  Tensor cast(DType dtype) const;

  template <class T>
  std::vector<T> to_vector() const {
    const Tensor converted = cast(dtype_of<T>);
    return {converted.data<T>(), converted.data<T>() + size_};
  }

 private:
  DType dtype_ = DType::f32;
  Ints shape_ = {0};
  int64_t size_ = 0;
  std::shared_ptr<void> data_;
};

/// Calls `visit(index)` for each index of `shape`, in row-major order.
template <class Visit>
void for_each_index(const Ints& shape, Visit&& visit) {
  Ints index(shape.size(), 0);
  for (int64_t left = element_count(shape); left > 0; --left) {
    visit(std::as_const(index));
    for (size_t axis = shape.size(); axis-- > 0 && ++index[axis] == shape[axis];) index[axis] = 0;
  }
}

/// Where the elements of a view lie in a tensor: index i is at `start + sum(i[k] * strides[k])`.
struct Strided {
  int64_t start = 0;
  Ints strides;
};

int64_t offset_of(const Ints& index, const Ints& strides);

/// Strides that read `shape` with each axis of size 1 repeated.
Ints broadcast_strides(const Ints& shape);

/// Copies a view of size `shape` from one tensor into another of the same type.
void copy_strided(const Ints& shape, const Tensor& from, const Strided& source, Tensor& to, const Strided& target);

}  // namespace ingot
