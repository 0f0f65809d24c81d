// What the rows for sparse and ragged tensors share. Sizes stay in tensors until a result's shape needs them, since a
// GPU engine waits for each that is read.
#pragma once

#include "import/tf/ops/run_time_sizes.hpp"
#include "import/tf/table.hpp"
#include "ops/ordering.hpp"

namespace ingot::tf {

struct Sparse {
  Value indices;  ///< int64 [count, rank]
  Value values;   ///< [count]
  Value shape;    ///< int64 [rank]

  Dim count() const { return indices.shape()[0]; }
  int64_t rank() const { return shape.shape()[0].value(); }
  Values parts() const { return {indices, values, shape}; }
};

/// Checks that the parts fit each other. `values` may be null.
Sparse sparse_of(Builder& b, Value indices, Value values, Value shape);
/// From three inputs in a row.
Sparse sparse_input(Builder& b, TfNode& n, size_t first = 0);

/// The coordinates along each axis, from the indices of a Sparse.
Values columns_of(Builder& b, Value indices);
/// The place of each entry among the elements of the dense tensor, or of one that has only `axes`.
Value flat_places(Builder& b, const Sparse& x);
Value flat_places(Builder& b, const Sparse& x, const Ints& axes);

/// Whether each entry comes after the one before it, in row-major order.
Value is_in_order(Builder& b, const Sparse& x);
/// The coordinates along each axis of every element of a dense tensor.
Values every_coordinate(Builder& b, const Shape& shape);

/// The entries of both, in the shape of the first.
Sparse joined(Builder& b, const Sparse& left, const Sparse& right);
/// The entries at `places`, in that order.
Sparse entries_at(Builder& b, const Sparse& x, Value places);
/// The entries in row-major order.
Sparse reordered(Builder& b, const Sparse& x);

/// Element i is the vector's element i - 1, or i + 1, and `edge` where there is none.
Value previous(Builder& b, Value x, double edge);
Value following(Builder& b, Value x, double edge);

/// Numbers the runs of consecutive entries that agree along `axes`, in int32.
Value run_ids(Builder& b, const Sparse& x, const Ints& axes);
/// A tensor of only `axes`, in row-major order, in which the entries that agree along them are combined.
Sparse combined(Builder& b, Combine combine, const Sparse& x, const Ints& axes);

/// The int64 row of each of `places` among the values that `splits` divides into rows.
Value rows_at(Builder& b, Value splits, Value places);

/// For each of a vector of ascending ids, the int64 count of the equal ones before it.
Value places_in_runs(Builder& b, Value ids);

/// The greatest of a vector of counts, or 0.
Value greatest_count(Builder& b, Value counts);

/// Fails the call with `cause` unless all of `holds` is true. It costs nothing where shapes decide.
void require_all(Builder& b, Value holds, std::string_view cause);

}  // namespace ingot::tf
