// Ragged tensors: flat values, and for each ragged axis a partition of the next level into rows.
#include "import/tf/ops/sparse_tensor.hpp"

namespace ingot::tf {
namespace {

Value partition_input(Builder& b, TfNode& n, size_t i) {
  const Value partition = n.input(i);
  require(partition.rank() == 1, "a partition into rows must be a vector, not {}", partition.type());
  return b.cast(partition, DType::i64);
}

Value row_starts(Builder& b, Value splits) { return b.narrow(splits, 0, 0, splits.shape()[0] - 1); }

Value row_lengths(Builder& b, Value splits) {
  return b.sub(b.narrow(splits, 0, 1, splits.shape()[0] - 1), row_starts(b, splits));
}

/// Row splits, or else the row of each item.
struct Partition {
  Value tensor;
  bool is_splits;

  /// Where each of `rows` starts. Rows -1 and 0 both start at 0.
  Value start_of(Builder& b, Value rows) const {
    return is_splits ? b.gather(tensor, b.max(rows, 0), 0) : b.cast(searchsorted(b, tensor, rows, false), DType::i64);
  }

  Value longest_row(Builder& b) const {
    return greatest_count(b, is_splits ? row_lengths(b, tensor) : b.add(places_in_runs(b, tensor), 1));
  }
};

/// The size that `wanted` asks for, or `natural` if it is null or negative.
Dim chosen_size(Builder& b, Value wanted, Value natural) {
  if (!wanted) return b.sizes_of(natural).front();
  const Value is_open = b.less(wanted, 0);
  const auto known = scalar_of(is_open);
  if (known) return b.sizes_of(*known != 0 ? natural : wanted).front();
  return b.count_of(b.select(is_open, natural, wanted));
}

/// Each element of the result finds its own place among the values, so this is one gather.
Values to_dense(Builder& b, TfNode& n) {
  n.waive({"num_row_partition_tensors"});
  const Names kinds = n.attribute("row_partition_types").texts;
  Value row_count;
  std::vector<Partition> partitions;
  for (size_t i = 0; i < kinds.size(); ++i) {
    if (i == 0 && kinds[i] == "FIRST_DIM_SIZE") {
      row_count = b.cast(b.reshape(n.input(3), {}), DType::i64);
    } else if (kinds[i] == "ROW_SPLITS" || (i > 0 && kinds[i] == "VALUE_ROWIDS")) {
      partitions.push_back({partition_input(b, n, 3 + i), kinds[i] == "ROW_SPLITS"});
    } else {
      refuse(format("a ragged tensor whose partition {} is '{}'", i, checked_name(kinds[i])));
    }
  }
  const Value values = n.input(1);
  require(!partitions.empty() && values.rank() > 0, "{} and its partitions are not a ragged tensor", values.type());
  if (!row_count) row_count = b.size_value(partitions[0].tensor.shape()[0] - 1, DType::i64);

  const size_t rank = partitions.size() + values.rank();
  const Values wanted = n.input(0).rank() == 0 ? Values(rank) : entries_of(b, b.cast(n.input(0), DType::i64));
  require(wanted.size() == rank, "a ragged tensor of {} axes cannot take a shape of {}", rank, wanted.size());

  // -1 is the place of padding.
  Value places = b.iota(DType::i64, {chosen_size(b, wanted[0], row_count)});
  places = b.select(b.less(places, row_count), places, -1);
  for (size_t level = 0; level < partitions.size(); ++level) {
    const Partition& partition = partitions[level];
    const Value rows = b.unsqueeze(places, {-1});
    const Dim width = chosen_size(b, wanted[level + 1], partition.longest_row(b));
    places = b.add(partition.start_of(b, rows), b.iota(DType::i64, {width}));
    places = b.select(b.less(places, partition.start_of(b, b.add(rows, 1))), places, -1);
  }

  Shape item = values.shape();
  item[0] = 1;
  for (size_t axis = 1; axis < item.size(); ++axis) {
    const Dim size = chosen_size(b, wanted[partitions.size() + axis], b.size_value(item[axis], DType::i64));
    b.checks.equal(item[axis], size, "an axis of size {} that is not ragged cannot become one of size {}");
  }
  return {b.gather(b.concat({b.broadcast_to(n.input(2), item), values}, 0), b.add(places, 1), 0)};
}

Values to_sparse(Builder& b, TfNode& n) {
  n.waive({"RAGGED_RANK", "Tsplits"});
  const Value values = n.inputs().back();
  const size_t levels = n.data().size() - 1;
  require(levels > 0 && values.rank() > 0, "{} and its partitions are not a ragged tensor", values.type());
  Values coordinates = every_coordinate(b, values.shape());
  Values sizes = entries_of(b, b.shape_of(values, DType::i64));
  coordinates.insert(coordinates.begin(), levels, {});
  sizes.insert(sizes.begin(), levels, {});
  // Each level divides a place among its items into a row and a place within it.
  for (size_t level = levels; level-- > 0;) {
    const Value splits = partition_input(b, n, level);
    coordinates[level] = rows_at(b, splits, coordinates[level + 1]);
    coordinates[level + 1] = b.sub(coordinates[level + 1], b.gather(row_starts(b, splits), coordinates[level], 0));
    sizes[level] = b.size_value(splits.shape()[0] - 1, DType::i64);
    sizes[level + 1] = greatest_count(b, row_lengths(b, splits));
  }
  return {b.stack(coordinates, 1), b.reshape(values, {element_count(values.shape())}), b.stack(sizes, 0)};
}

/// Rows of given lengths, laid end to end.
struct Layout {
  Value splits;
  Value rows;     ///< The row of each item.
  Value offsets;  ///< Its place within that row.
};

Layout layout_of(Builder& b, Value lengths) {
  const Value splits = b.pad(cumulative(b, Combine::add, lengths, 0), {1}, {0}, 0);
  const Value places = b.iota(DType::i64, {b.count_of(b.narrow(splits, 0, lengths.shape()[0], 1))});
  const Value rows = rows_at(b, splits, places);
  return {splits, rows, b.sub(places, b.gather(splits, rows, 0))};
}

Values range(Builder& b, TfNode& n) {
  const Value step = n.input(2);
  require(n.input(0).rank() <= 1 && n.input(1).rank() <= 1 && step.rank() <= 1,
          "the starts, limits and steps of ranges must be scalars or vectors");
  require_all(b, b.not_equal(step, 0), "the step of a range cannot be 0");
  const DType dtype = step.dtype();
  const auto wide = [&](size_t i) { return is_float(dtype) ? n.input(i) : b.cast(n.input(i), DType::i64); };
  const Value backwards = b.sub(wide(0), wide(1));
  const Value floored =
      is_float(dtype) ? b.apply(Fn::floor, {b.div(backwards, step)}) : b.apply(Fn::floor_div, {backwards, wide(2)});
  const Value lengths = b.with_rank(b.max(b.apply(Fn::neg, {b.cast(floored, DType::i64)}), 0), 1);
  const Layout layout = layout_of(b, lengths);
  const auto of_row = [&](Value x) { return b.gather(b.broadcast_to(x, lengths.shape()), layout.rows, 0); };
  return {b.cast(layout.splits, n.dtype("Tsplits", DType::i64)),
          b.add(of_row(n.input(0)), b.mul(b.cast(layout.offsets, dtype), of_row(step)))};
}

Values gather(Builder& b, TfNode& n) {
  n.waive({"PARAMS_RAGGED_RANK", "OUTPUT_RAGGED_RANK", "Tsplits", "Tvalues"});
  require(n.data().size() > 2, "it needs row splits, values and indices");
  const size_t levels = n.data().size() - 2;
  const Value indices = n.input(levels + 1);
  Values results;
  // The axes of the indices become ragged ones whose rows are all alike.
  for (size_t axis = 1; axis < indices.rank(); ++axis) {
    const Dim row_count = element_count(std::span(indices.shape()).first(axis));
    results.push_back(b.mul(b.iota(DType::i64, {row_count + 1}), b.size_value(indices.shape()[axis], DType::i64)));
  }
  Value places = b.reshape(indices, {element_count(indices.shape())});
  for (size_t level = 0; level < levels; ++level) {
    const Value splits = partition_input(b, n, level);
    const Layout layout = layout_of(b, b.gather(row_lengths(b, splits), places, 0));
    places = b.add(b.gather(b.gather(splits, places, 0), layout.rows, 0), layout.offsets);
    // A scalar index picks one row, which is no longer a ragged axis.
    if (level > 0 || indices.rank() > 0) results.push_back(layout.splits);
  }
  for (Value& splits : results) splits = b.cast(splits, n.input(0).dtype());
  results.push_back(b.gather(n.input(levels), places, 0));
  return results;
}

constexpr TfOp rows[] = {
    {"RaggedGather", gather, "output_nested_splits:OUTPUT_RAGGED_RANK output_dense_values"},
    {"RaggedRange", range, "rt_nested_splits rt_dense_values"},
    {"RaggedTensorToSparse", to_sparse, "sparse_indices sparse_values sparse_dense_shape"},
    {"RaggedTensorToTensor", to_dense},
};

}  // namespace

std::span<const TfOp> ragged_ops() { return rows; }

}  // namespace ingot::tf
