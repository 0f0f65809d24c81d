// From the body of a Fused node to loops. Input `buffer` i is the body's parameter i.
#pragma once

#include "loop/writer.hpp"

namespace ingot::loop {

/// Computes the whole body, whatever its anchor but Attention. There is one loop, or one for each part of a Concat.
std::vector<Loop> lower(const Graph& body);

/// Computes and stores the result from the anchor's, which it reads as a `product`. One phase; the axes are the
/// anchor's, unmerged.
Loop lower_epilogue(const Graph& body);
/// The same over axes of `extents`, from whose variables `index` gives the place in the anchor.
Loop lower_epilogue(const Graph& body, const Shape& extents, const std::function<Shape(const Shape&)>& index);

/// The element of `value` at `place` of the variables of `extents`, or zero where a guard is negative. The store holds
/// it.
Loop lower_read(const Graph& body, Value value, const Shape& extents, const std::function<Place(const Shape&)>& place);

/// A convolution or matrix product as `batch` products of [rows, depth] by [depth, columns].
struct GemmSizes {
  Dim batch;  ///< The groups of a convolution.
  Dim rows;
  Dim columns;
  Dim depth;  ///< Taps times channels, channels innermost.
};

/// A product whose right operand has no batch counts all of the left one's leading axes as rows.
GemmSizes gemm_sizes(const Node& anchor);

/// The left matrix of that view, over the axes [batch, rows, padded_depth], with zeros past its own depth.
/// The store holds the value.
Loop lower_gemm_left(const Graph& body, const Dim& padded_depth);

/// `lower_epilogue` over the axes [batch, rows, columns].
Loop lower_gemm_epilogue(const Graph& body);

}  // namespace ingot::loop
