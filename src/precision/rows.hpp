// Host arrays as lists of rows along their first axis. Arrays of rank 0 belong to every row.
#pragma once

#include "ingot/array.hpp"
#include "ir/tensor.hpp"

namespace ingot::precision {

/// The same memory, which the array must keep alive.
Tensor view_of(const Array& array);
/// The same elements under another shape.
Array reshaped(const Array& array, Sizes shape);

/// Nothing unless there is a first axis, and it has one size in all.
std::optional<int64_t> row_count(const Arrays& arrays);
/// Views of one row.
Arrays row_of(const Arrays& arrays, int64_t row);
/// A copy of the parts, one after another. All have the same names, and the same shapes beyond the first axis.
Arrays joined(std::span<const Arrays> parts);

}  // namespace ingot::precision
