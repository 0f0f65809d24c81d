// Counts of how often each integer occurs, in a whole tensor or in each of its rows.
#include "import/tf/ops/sparse_tensor.hpp"

namespace ingot::tf {
namespace {

struct Counted {
  Value ids;        ///< int64 [count]
  Value rows = {};  ///< The row of each, if rows are counted apart.
  Dim row_count = {};
  std::optional<int64_t> width = {};  ///< How many ids each row has, if that is fixed.
};

Value flat_ids(Builder& b, Value x) { return b.cast(b.reshape(x, {element_count(x.shape())}), DType::i64); }

Counted dense_ids(Builder& b, Value x) {
  require(x.rank() <= 2, "only a vector or a matrix can be counted, not {}", x.type());
  if (x.rank() < 2) return {flat_ids(b, x)};
  return {flat_ids(b, x), every_coordinate(b, x.shape()).front(), x.shape()[0], x.shape()[1].constant()};
}

Counted sparse_ids(Builder& b, TfNode& n) {
  const Sparse x = sparse_input(b, n);
  if (x.rank() < 2) return {flat_ids(b, x.values)};
  return {flat_ids(b, x.values), columns_of(b, x.indices).front(), b.sizes_of(x.shape).front()};
}

Counted ragged_ids(Builder& b, TfNode& n) {
  const Value splits = n.input(0);
  require(splits.rank() == 1, "row splits must be a vector, not {}", splits.type());
  const Value ids = flat_ids(b, n.input(1));
  return {ids, rows_at(b, splits, b.iota(DType::i64, ids.shape())), splits.shape()[0] - 1};
}

struct Weights {
  Combine combine;
  Value values;
};

/// They are the node's last input, where an empty tensor stands for ones.
Weights weights_of(Builder& b, TfNode& n, const Counted& x) {
  const Value given = n.inputs().back();
  const Value ones = b.broadcast_to(b.scalar(1, given.dtype()), x.ids.shape());
  if (n.flag("binary_output")) return {Combine::max, ones};
  if (element_count(given.shape()) == 0) return {Combine::add, ones};
  b.checks.equal(element_count(given.shape()), x.ids.shape()[0], "there are {} weights for {} values");
  return {Combine::add, b.reshape(given, x.ids.shape())};
}

/// Up to this many ids a row are compared with every bin. Unlike a scatter, that fuses and plainly keeps rows apart.
constexpr int64_t max_compared_width = 8;

/// `ids` is [rows, width, 1]. No id is above `bins`.
Value compared_counts(Builder& b, Value ids, const Weights& weights, const Dim& bins) {
  // Picking an id from its own range changes nothing, but makes a negative one an error.
  const Value checked = b.gather(b.iota(DType::i64, {bins + 1}), ids, 0);
  const Value hits = b.select(b.equal(checked, b.iota(DType::i64, {bins})), b.reshape(weights.values, ids.shape()), 0);
  return b.reduce(weights.combine == Combine::max ? Fn::max : Fn::add, hits, {1}, false);
}

/// The number of bins is input `size`.
Values dense_counts(Builder& b, TfNode& n, const Counted& x, size_t size) {
  const Shape bins = n.sizes(size, "the number of bins");
  require(bins.size() == 1, "the number of bins must be one number");
  // One more bin takes the ids that are too large. A negative one is an error.
  Shape shape = {bins[0] + 1};
  Values coordinates = {b.min(x.ids, b.size_value(bins[0], DType::i64))};
  const Weights weights = weights_of(b, n, x);
  if (x.width && *x.width > 0 && *x.width <= max_compared_width)
    return {compared_counts(b, b.reshape(coordinates[0], {x.row_count, *x.width, 1}), weights, bins[0])};
  if (x.rows) {
    shape.insert(shape.begin(), x.row_count);
    coordinates.insert(coordinates.begin(), x.rows);
  }
  const Value counts =
      scatter(b, weights.combine, zeros(b, weights.values.dtype(), shape), coordinates, weights.values);
  return {b.narrow(counts, -1, 0, bins[0])};
}

Values sparse_counts(Builder& b, TfNode& n, const Counted& x) {
  n.waive({"output_type"});
  const int64_t least = n.integer("minlength", -1);
  const int64_t most = n.integer("maxlength", -1);
  require_all(b, b.less_equal(0, x.ids), "the values to count cannot be negative");
  const auto number = [&](int64_t value) { return b.constant(Tensor::of<int64_t>({}, {value})); };
  const Value bins = most >= 0 ? number(most) : b.max(b.add(greatest_count(b, x.ids), 1), number(least));
  const auto [combine, weights] = weights_of(b, n, x);
  Sparse entries{b.stack(x.rows ? Values{x.rows, x.ids} : Values{x.ids}, 1), weights,
                 b.stack(x.rows ? Values{b.size_value(x.row_count, DType::i64), bins} : Values{bins}, 0)};
  if (most >= 0) entries = entries_at(b, entries, nonzero_places(b, b.less(x.ids, bins)));
  return combined(b, combine, entries, first_integers(entries.rank())).parts();
}

constexpr std::string_view sparse_outputs = "output_indices output_values output_dense_shape";

constexpr TfOp rows[] = {
    {"Bincount", [](Builder& b, TfNode& n) { return dense_counts(b, n, {flat_ids(b, n.input(0))}, 1); }},
    {"DenseBincount", [](Builder& b, TfNode& n) { return dense_counts(b, n, dense_ids(b, n.input(0)), 1); }},
    {"DenseCountSparseOutput", [](Builder& b, TfNode& n) { return sparse_counts(b, n, dense_ids(b, n.input(0))); },
     sparse_outputs},
    {"RaggedBincount", [](Builder& b, TfNode& n) { return dense_counts(b, n, ragged_ids(b, n), 2); }},
    {"RaggedCountSparseOutput", [](Builder& b, TfNode& n) { return sparse_counts(b, n, ragged_ids(b, n)); },
     sparse_outputs},
    {"SparseBincount", [](Builder& b, TfNode& n) { return dense_counts(b, n, sparse_ids(b, n), 3); }},
    {"SparseCountSparseOutput", [](Builder& b, TfNode& n) { return sparse_counts(b, n, sparse_ids(b, n)); },
     sparse_outputs},
};

}  // namespace

std::span<const TfOp> bincount_ops() { return rows; }

}  // namespace ingot::tf
