#pragma once

#include <map>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "ingot/device.hpp"
#include "ingot/dtype.hpp"

namespace ingot {

using Sizes = std::vector<std::int64_t>;

/// A dense, row-major array in host or GPU memory. Copies share the elements.
class INGOT_API Array {
 public:
  /// Zeros in host memory.
  Array(DType dtype, Sizes shape);
  /// The caller's memory, which `owner` may keep alive. Ingot never writes to an input.
  Array(DType dtype, Sizes shape, const void* data, Device device = Device::cpu(),
        std::shared_ptr<const void> owner = {});
  /// An array of DType::string that owns these strings, in row-major order. They may hold any bytes.
  static Array of_strings(Sizes shape, std::vector<std::string> strings);
  /// An array of DType::list, with no axes, for an input that is a sequence.
  static Array of_list(std::vector<Array> items);

  DType dtype() const { return dtype_; }
  const Sizes& shape() const { return shape_; }
  Device device() const { return device_; }
  /// The number of elements.
  std::size_t size() const { return size_; }
  std::size_t bytes() const { return size_ * size_of(dtype_); }
  template <class T = void>
  T* data() const {
    return static_cast<T*>(data_.get());
  }
  /// The elements of an array of strings, valid while it or a copy lives. Throws for other types.
  std::span<const std::string_view> strings() const;
  /// The same for the items of a list.
  std::span<const Array> items() const;

  /// This array if it is on `device`, or else a finished copy, taken after the work on CUDA's default stream.
  /// Strings cannot go to a GPU.
  Array to(Device device) const;
  /// Writes the elements into `target`, which has the same type and shape, and waits as `to` does. Not for strings.
  void copy_to(const Array& target) const;
  /// This array if it has that type, or else a copy in host memory. Floats round to any float type, and integers
  /// convert to any type. Throws for other pairs, and if a value does not fit.
  Array as(DType dtype) const;

 private:
  DType dtype_;
  Sizes shape_;
  std::size_t size_;
  Device device_ = Device::cpu();
  std::shared_ptr<void> data_;
};

/// By the name of an input or an output.
using Arrays = std::map<std::string, Array>;
using Shapes = std::map<std::string, Sizes>;

}  // namespace ingot
