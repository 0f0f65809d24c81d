// Scans, scatters, sorting and searching, and what is made of them. All numeric work is in kernel ops.
#pragma once

#include "ops/builder.hpp"
#include "ops/ordering_ops.hpp"

namespace ingot {

struct ScanOptions {
  bool exclusive = false;  ///< Each result leaves its own element out.
  bool reverse = false;
};
Value cumulative(Builder& b, Combine combine, Value x, int64_t axis, ScanOptions options = {});

/// `x` after x[c0, c1, ...] = combine(x[c0, c1, ...], updates), for each place in turn, so the last duplicate wins.
/// The coordinates broadcast together and index the leading axes. `updates` broadcasts to their shape followed by the
/// other axes of `x`. A coordinate outside [0, size) is an error. Strings can be replaced.
Value scatter(Builder& b, Combine combine, Value x, const Values& coordinates, Value updates);

/// [count, ...]: row s combines (add, mul, min or max) the slices of `data` whose id is s. `ids` has the leading axes
/// of `data`, in any order. A negative id is dropped, and one past the count is an error. An empty segment holds what
/// reducing nothing gives: 0, 1, or the greatest or least value, which for floats is infinite.
Value segment_reduce(Builder& b, Combine combine, Value data, Value ids, const Dim& count);

/// One more than the greatest of `indices`, or 0. It is read from the data.
Dim size_to_hold(Builder& b, Value indices);

/// Each row of `x` along the last axis, at the places in its own row of `places`, which must be in range.
Value take_along_last_axis(Builder& b, Value x, Value places);

struct Ranked {
  Value values;
  Value indices;  ///< int32
};
/// The k greatest or least elements along the last axis, best first. Of equal ones the earlier comes first.
Ranked top_k(Builder& b, Value x, const Dim& k, bool greatest = true);

/// The int32 places that sort the last axis. The sort is stable in both directions.
Value argsort(Builder& b, Value x, bool descending = false);

/// The int32 places that sort the rows of a matrix, stably, by the first column, then the second, and so on.
/// It is one sort for each column, so their number must have a small bound.
Value argsort_rows(Builder& b, Value x);

/// int32 [count]: the places, in `x` flattened, of the elements that are not zero. The count is read from the data.
Value nonzero_places(Builder& b, Value x);
/// int64 [count, rank]: their coordinates.
Value nonzero(Builder& b, Value x);

/// All but `values` are int32.
struct Unique {
  Value values;        ///< In the order in which they first occur.
  Value inverse;       ///< Where each slice of the input is among `values`.
  Value counts;        ///< How often each occurs.
  Value first_places;  ///< Where each first occurs.
};
/// The distinct slices along axis 0, of numbers or strings. Their number is read from the data. NaN equals nothing.
Unique unique(Builder& b, Value x);

/// For each slice along axis 0, the int32 place of the first that equals it.
Value first_equal_places(Builder& b, Value x);

/// The int32 place at which each of `values` would go into `sorted`: before the elements that equal it, or after them.
/// A vector `sorted` serves values of any shape. Otherwise the two agree in all axes but the last.
Value searchsorted(Builder& b, Value sorted, Value values, bool after_equal);

}  // namespace ingot
