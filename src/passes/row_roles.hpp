// What each value of a graph has to do with the rows of a call.
#pragma once

#include "ir/graph.hpp"

namespace ingot {

struct RowRole {
  enum class Kind : std::uint8_t {
    shared,    ///< It depends neither on the rows nor on their number.
    rows,      ///< Each row has a part of `axis`. In a list, this holds for every item.
    blank,     ///< A list with no item set.
    least,     ///< The minimum of what each row would give alone. Only an assertion can use it.
    greatest,  ///< The same with the maximum.
  };
  Kind kind = Kind::shared;
  size_t axis = 0;
  /// The axis is [rounds, rows, rest] flattened, as that of a time-major sequence is before a product.
  Dim rounds = 1;

  bool operator==(const RowRole&) const = default;
};
using RowRoles = std::vector<RowRole>;

/// Sees sizes with one positive symbol in place of all those that count rows.
class RowCount {
 public:
  explicit RowCount(Shape symbols) : symbols_(std::move(symbols)) {}

  const Dim& rows() const { return rows_; }
  Dim unified(const Dim& size) const;
  bool enters(std::span<const Dim> sizes) const;
  /// The only axis whose size depends on the rows, if it is a multiple of their number.
  std::optional<size_t> axis_in(const Shape& shape) const;
  /// Whether a check that holds would also hold for fewer rows.
  bool holds_for_fewer(const Dim& margin) const;

 private:
  Shape symbols_;
  Dim rows_ = Dim::symbol("$rows", {1, max_extent});
};

/// Thrown at a node that may mix rows.
struct RowsMixed : std::exception {
  explicit RowsMixed(const Node& culprit) : node(&culprit) {}
  const Node* node;
};

/// The roles of the graph's outputs, from those of its parameters.
RowRoles output_roles(const Graph& graph, const RowRoles& parameters, const RowCount& count);

}  // namespace ingot
