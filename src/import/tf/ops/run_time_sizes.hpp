// Lists of sizes and indices, some of whose entries the data may decide.
#pragma once

#include "ops/builder.hpp"

namespace ingot::tf {

/// The elements of a list of fixed length, as scalars. One that was a constant before it was packed is one again.
Values entries_of(Builder& b, Value list);

/// `size`, or `rest` if it is -1. Only a constant or the data can say -1: a size that follows from shapes never does.
Dim size_or_rest(const Dim& size, const Dim& rest);

/// Zeros, or empty strings.
Value zeros(Builder& b, DType dtype, const Shape& shape);

}  // namespace ingot::tf
