#pragma once

#include <span>
#include <vector>

#include "base/dtype.hpp"
#include "ir/dim.hpp"

namespace ingot {

using Ints = std::vector<int64_t>;
using Shape = std::vector<Dim>;

constexpr size_t max_rank = 16;

/// A dense, row-major tensor of known rank.
struct Type {
  DType dtype = DType::f32;
  Shape shape;

  size_t rank() const { return shape.size(); }
  /// Such as "float32[batch, 3]".
  std::string text() const;
  bool operator==(const Type&) const = default;
};

inline bool have_same_kind(const Type& a, const Type& b) { return a.dtype == b.dtype && a.rank() == b.rank(); }

Dim element_count(std::span<const Dim> shape);
int64_t element_count(std::span<const int64_t> sizes);
bool is_static(const Shape& shape);
Shape to_shape(const Ints& sizes);
Ints evaluate(const Shape& shape, const Bindings& bindings);

/// 0, 1, ..., count - 1
Ints first_integers(size_t count);
bool is_permutation(const Ints& perm, size_t rank);
Ints inverse_permutation(const Ints& perm);

/// Element i of the result is element perm[i] of `items`.
template <class T>
std::vector<T> permuted(const std::vector<T>& items, const Ints& perm) {
  std::vector<T> result;
  result.reserve(perm.size());
  for (const int64_t axis : perm) result.push_back(items[axis]);
  return result;
}

/// The row-major strides, in elements.
template <class T>
std::vector<T> strides_of(const std::vector<T>& shape) {
  std::vector<T> strides(shape.size(), 1);
  for (size_t i = shape.size(); i-- > 1;) strides[i - 1] = strides[i] * shape[i];
  return strides;
}

}  // namespace ingot

INGOT_FORMAT_AS(ingot::Type, value.text());
