// A node's inputs, for rows that are written as formulas.
#pragma once

#include "import/tf/table.hpp"
#include "ops/expr.hpp"

namespace ingot::tf {

inline Expr operand(Builder& b, const TfNode& n, size_t i) { return {b, n.input(i)}; }

inline Expr operand(Builder& b, const TfNode& n, size_t i, size_t rank) {
  require(n.input(i).rank() == rank, "input {} is {} but must have {} axes", i, n.input(i).type(), rank);
  return operand(b, n, i);
}

inline Expr matrices(Builder& b, const TfNode& n, size_t i) {
  require(n.input(i).rank() >= 2, "{} is not a matrix", n.input(i).type());
  return operand(b, n, i);
}

/// The height and width that input `i` gives, both positive.
inline Shape image_size(Builder& b, const TfNode& n, size_t i) {
  Shape sizes = n.sizes(i, "the new size");
  require(sizes.size() == 2, "an image cannot have the size {}", sizes);
  b.checks.non_negative(min(sizes[0], sizes[1]) - 1, "an image cannot be made {} by {} pixels", sizes);
  return sizes;
}

}  // namespace ingot::tf
