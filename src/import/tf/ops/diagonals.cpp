// Reading and writing the diagonals of matrices.
#include "import/tf/ops/operands.hpp"
#include "ops/linear_algebra.hpp"

namespace ingot::tf {
namespace {

/// The diagonals from `low` to `high`, where 0 is the main one. They are stored highest first, each padded to the
/// longest.
struct Band {
  Band(TfNode& n, size_t input) {
    const Ints range = n.data().size() > input ? n.constant_ints(input, "the range of diagonals") : Ints{0};
    require((range.size() == 1 || range.size() == 2) && range.front() <= range.back(), "{} is not a range of diagonals",
            range);
    low = range.front();
    high = range.back();
    const std::string_view align = n.choice("align", {"LEFT_LEFT", "LEFT_RIGHT", "RIGHT_LEFT", "RIGHT_RIGHT"},
                                            n.definition().op.ends_with("V3") ? "RIGHT_LEFT" : "LEFT_LEFT");
    upper_at_right = align.starts_with("RIGHT");
    lower_at_right = align.ends_with("RIGHT");
  }

  int64_t count() const { return high - low + 1; }
  int64_t stored_axes() const { return count() > 1 ? 2 : 1; }
  Dim longest(const Dim& rows, const Dim& columns) const {
    return min(rows + std::min<int64_t>(high, 0), columns - std::max<int64_t>(low, 0));
  }

  /// How much padding is stored before each of these diagonals.
  Expr lead(const Expr& diagonal, const Dim& rows, const Dim& columns) const {
    const auto number = [&](const Dim& size) { return size_expr(diagonal.builder(), size, DType::i32); };
    const Expr length = min(number(rows) + min(diagonal, 0), number(columns) - max(diagonal, 0));
    return (number(longest(rows, columns)) - length) *
           where(diagonal > 0, number(upper_at_right), number(lower_at_right));
  }

  int64_t low;
  int64_t high;
  bool upper_at_right;
  bool lower_at_right;
};

Shape batch_of(const Expr& x, int64_t own_axes) {
  require(std::ssize(x.shape()) >= own_axes, "{} has too few axes", Value(x).type());
  return {x.shape().begin(), x.shape().end() - own_axes};
}

/// The elements of the last `own_axes` axes, flattened, at `places`; `outside` where those are not `inside`.
Expr picked(const Expr& x, int64_t own_axes, const Expr& places, const Expr& inside, const Expr& outside) {
  Shape flat = batch_of(x, own_axes);
  flat.push_back(element_count(std::span(x.shape()).last(own_axes)));
  return where(inside, x.reshaped(flat).at(where(inside, places, 0), -1), outside);
}

Expr with_band(const Band& band, const Expr& stored, const Dim& rows, const Dim& columns, const Expr& background) {
  Builder& b = stored.builder();
  const Dim length = band.longest(rows, columns);
  b.checks.equal(element_count(std::span(stored.shape()).subspan(batch_of(stored, band.stored_axes()).size())),
                 length * band.count(), "the diagonals have {} elements but the matrix takes {}");
  const Expr row = counting(b, DType::i32, rows, 1);
  const Expr column = counting(b, DType::i32, columns);
  const Expr number = size_expr(b, band.high, DType::i32) - (column - row);
  const Expr places =
      number * size_expr(b, length, DType::i32) + min(row, column) + band.lead(column - row, rows, columns);
  return picked(stored, band.stored_axes(), places, number >= 0 && number < static_cast<double>(band.count()),
                background);
}

Values make_band(Builder& b, TfNode& n) {
  const Band band(n, 1);
  const Expr stored = operand(b, n, 0);
  require(!stored.shape().empty(), "a scalar is not a diagonal");
  const bool has_options = n.data().size() > 1;
  const Dim rows = has_options ? b.sizes_of(operand(b, n, 2, 0)).front() : -1;
  const Dim columns = has_options ? b.sizes_of(operand(b, n, 3, 0)).front() : -1;
  Dim least_rows = stored.shape().back() - std::min<int64_t>(band.high, 0);
  Dim least_columns = stored.shape().back() + std::max<int64_t>(band.low, 0);
  if (rows == -1 && columns == -1) least_rows = least_columns = max(least_rows, least_columns);
  return {with_band(band, stored, rows == -1 ? least_rows : rows, columns == -1 ? least_columns : columns,
                    has_options ? operand(b, n, 4, 0) : 0)};
}

Values set_band(Builder& b, TfNode& n) {
  const Expr x = matrices(b, n, 0);
  return {with_band(Band(n, 2), operand(b, n, 1), x.shape().end()[-2], x.shape().back(), x).reshaped(x.shape())};
}

Values read_band(Builder& b, TfNode& n) {
  const Band band(n, 1);
  const Expr x = matrices(b, n, 0);
  const Dim& rows = x.shape().end()[-2];
  const Dim& columns = x.shape().back();
  const auto number = [&](const Dim& size) { return size_expr(b, size, DType::i32); };
  const Dim length = band.longest(rows, columns);
  b.checks.non_negative(length, "a matrix of {} by {} has no such diagonal", {rows, columns});
  const Expr diagonal = number(band.high) - counting(b, DType::i32, band.count(), 1);
  const Expr along = counting(b, DType::i32, length) - band.lead(diagonal, rows, columns);
  const Expr row = along - min(diagonal, 0);
  const Expr column = along + max(diagonal, 0);
  const Expr result =
      picked(x, 2, row * number(columns) + column, along >= 0 && row < number(rows) && column < number(columns),
             n.data().size() > 2 ? operand(b, n, 2, 0) : 0);
  return {band.count() > 1 ? Value(result) : b.squeeze(result, {-2})};
}

Values tensor_diagonal(Builder& b, TfNode& n) {
  const Expr flat = operand(b, n, 0).reshaped({element_count(n.input(0).shape())});
  Shape shape = n.input(0).shape();
  std::ranges::copy(n.input(0).shape(), std::back_inserter(shape));
  return {where(counting(b, DType::i32, flat.shape()[0], 1) == column_numbers(flat), flat, 0).reshaped(shape)};
}

Values tensor_diagonal_part(Builder& b, TfNode& n) {
  const Expr x = operand(b, n, 0);
  const Shape half = batch_of(x, std::ssize(x.shape()) / 2);
  return {diagonal_of(x.reshaped({element_count(half), element_count(half)})).reshaped(half)};
}

constexpr TfOp rows[] = {
    {"Diag", tensor_diagonal},     {"DiagPart", tensor_diagonal_part}, {"MatrixDiag", make_band},
    {"MatrixDiagPart", read_band}, {"MatrixDiagPartV2", read_band},    {"MatrixDiagPartV3", read_band},
    {"MatrixDiagV2", make_band},   {"MatrixDiagV3", make_band},        {"MatrixSetDiag", set_band},
    {"MatrixSetDiagV2", set_band}, {"MatrixSetDiagV3", set_band},
};

}  // namespace

std::span<const TfOp> diagonal_ops() { return rows; }

}  // namespace ingot::tf
