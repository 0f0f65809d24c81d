// TensorLists, and the TensorArrays of TensorFlow 1. An array's contents travel along its `flow` edge.
#include <algorithm>

#include "import/tf/list.hpp"
#include "import/tf/ops/run_time_sizes.hpp"
#include "import/tf/translator.hpp"
#include "ops/ordering.hpp"

namespace ingot::tf {
namespace {

template <Data (*row)(Builder&, TfNode&)>
Outcome list_row(Translator& t, TfNode& n) {
  // The items themselves say what these would.
  n.waive({"dtype", "element_dtype", "element_shape", "element_shape_except0", "shape_type"});
  if (const auto failed = t.failures.join(n.data())) return {.blocked = failed};
  return {row(t.b, n)};
}

/// An input that is -1, or else lists sizes of which some may be -1.
OpenShape shape_input(Builder& b, Value x) {
  if (x.rank() != 1 || !is_static(x.shape())) return std::nullopt;
  OpenSizes sizes;
  for (const Value entry : entries_of(b, x)) {
    const auto size = contents_of(entry);
    sizes.push_back(size && provably_non_negative(size->front()) ? std::optional(size->front()) : std::nullopt);
  }
  return sizes;
}

OpenShape shape_attribute(TfNode& n) {
  const auto shapes = n.attribute("element_shape").shapes;
  if (shapes.empty() || !shapes.front()) return std::nullopt;
  OpenSizes sizes;
  for (const int64_t size : *shapes.front()) sizes.push_back(size < 0 ? std::nullopt : std::optional<Dim>(size));
  return sizes;
}

List list_input(const TfNode& n, size_t i, const OpenShape& expected = {}) {
  const auto* given = std::get_if<List>(&n.datum(i));
  if (!given) refuse("a list that is not made by a TensorList or TensorArray op");
  List list = *given;
  if (list.holds_rows) return list;
  if (!list.declared) list.declared = expected;
  if (!expected || expected->size() != list.declared->size()) return list;
  for (size_t axis = 0; axis < expected->size(); ++axis) {
    if (!(*list.declared)[axis]) (*list.declared)[axis] = (*expected)[axis];
  }
  return list;
}

/// Input 0, with what input `i` says of its items' shape.
List shaped_list(Builder& b, const TfNode& n, size_t i) { return list_input(n, 0, shape_input(b, n.input(i))); }

List blank_list(Builder& b, TfNode& n, size_t shape_index, const Dim& length) {
  constexpr int64_t variant_type = 21;
  if (n.attribute("element_dtype").types == Ints{variant_type}) return {.holds_rows = true, .length = length};
  return {.dtype = n.dtype("element_dtype"), .declared = shape_input(b, n.input(shape_index)), .length = length};
}

Value gather_items(Builder& b, const List& list, Value indices) {
  if (list.holds_rows) refuse("gathering the rows of a ragged tensor from a list");
  const Value stack = stack_of(b, list);
  if (!counts_from_zero(indices)) return b.gather(stack, indices, 0);
  return b.narrow(stack, 0, 0, indices.shape().front());
}

Data empty(Builder& b, TfNode& n) {
  if (scalar_of(n.input(1)) != -1.0) refuse("a list with max_num_elements");
  return {blank_list(b, n, 0, 0)};
}

Data from_tensor(Builder& /*b*/, TfNode& n) {
  return {is_ragged_rows(n.datum(0)) ? n.datum(0) : list_of_slices(n.input(0))};
}

Data set_item(Builder& b, TfNode& n) {
  return {with_item(b, list_input(n, 0), n.input(1), n.input(2), n.flag("resize_if_index_out_of_bounds"))};
}

Data push_back(Builder& b, TfNode& n) {
  const List list = list_input(n, 0);
  return {with_item(b, list, length_of(b, list), n.input(1), true)};
}

Data pop_back(Builder& b, TfNode& n) {
  const List list = shaped_list(b, n, 1);
  const Value last = b.sub(length_of(b, list), 1);
  return {resized(b, list, last), item_of(b, list, last)};
}

Data stack(Builder& b, TfNode& n) {
  n.waive({"num_elements"});
  if (is_ragged_rows(n.datum(0))) return {n.datum(0)};
  const Value x = stack_of(b, shaped_list(b, n, 1));
  Shape shape = x.shape();
  if (const int64_t count = n.integer("num_elements", -1); count >= 0) {
    b.checks.equal(std::exchange(shape.front(), count), count, "the list has {} items, where {} are expected");
  }
  return {b.reshape(x, shape)};
}

Data scatter_into_new(Builder& b, TfNode& n) {
  const bool has_length = n.data().size() > 3 && scalar_of(n.input(3)) != -1.0;
  const Dim length = has_length ? max(n.sizes(3, "the length").at(0), 0) : 0;
  return {with_items(b, blank_list(b, n, 2, length), n.input(1), n.input(0), true)};
}

Data element_shape(Builder& b, TfNode& n) {
  const OpenShape shape = list_input(n, 0).declared;
  const DType dtype = n.dtype("shape_type");
  if (!shape) return {b.scalar(-1, dtype)};
  Shape sizes;
  for (const auto& size : *shape) sizes.push_back(size.value_or(-1));
  return {b.symbolic(dtype, {std::ssize(sizes)}, sizes)};
}

constexpr std::string_view nested_rows = "ragged tensors as the items of a list or of tf.map_fn, except for dense rows";

/// A row stands for its own variant.
Data to_variant(Builder& b, TfNode& n) {
  n.waive({"RAGGED_RANK", "Tsplits", "Tvalues"});
  const Values parts = n.inputs();
  if (parts.size() != (n.flag("batched_input") ? 2 : 1)) refuse(nested_rows);
  if (parts.size() == 1) return {parts.front()};
  const Value lengths = b.sub(b.slice(parts[0], {{.start = 1}}), b.slice(parts[0], {{.stop = -1}}));
  return {with_pieces(b, {.dtype = parts[1].dtype(), .holds_rows = true, .length = 0}, parts[1], lengths)};
}

Data from_variant(Builder& b, TfNode& n) {
  const bool is_batch = is_ragged_rows(n.datum(0));
  const DType splits_type = n.dtype("Tsplits", DType::i64);
  const DType dtype = n.dtype("Tvalues");
  if (n.integer("input_ragged_rank") > 0 || n.integer("output_ragged_rank") != (is_batch ? 1 : 0)) refuse(nested_rows);
  const Value values = is_batch ? concat_of(b, list_input(n, 0)) : n.input(0);
  require(values.dtype() == dtype, "its rows hold {}, not {}", values.dtype(), dtype);
  if (!is_batch) return {values};
  const Value ends = cumulative(b, Combine::add, piece_lengths(b, list_input(n, 0)), 0);
  return {b.cast(b.pad(ends, {1}, {0}, 0), splits_type), values};
}

/// The handle only says whether the array grows.
Data array(Builder& b, TfNode& n) {
  n.waive({"clear_after_read", "identical_element_shapes", "tensor_array_name"});
  return {b.scalar(n.flag("dynamic_size") ? 1 : 0, DType::boolean),
          List{.dtype = n.dtype("dtype"), .declared = shape_attribute(n), .length = b.count_of(n.input(0))}};
}

bool grows(const TfNode& n) { return n.constant_int(0, "the array") != 0; }

template <Data (*row)(Builder&, TfNode&)>
constexpr FlowOp op(std::string_view name, std::string_view outputs = {}) {
  return {name, list_row<row>, outputs};
}

Data array_concat(Builder& b, TfNode& n) { return {concat_of(b, list_input(n, 1))}; }
Data array_gather(Builder& b, TfNode& n) { return {gather_items(b, list_input(n, 2, shape_attribute(n)), n.input(1))}; }
Data array_read(Builder& b, TfNode& n) { return {item_of(b, list_input(n, 2), n.input(1))}; }
Data array_scatter(Builder& b, TfNode& n) {
  return {with_items(b, list_input(n, 3), n.input(1), n.input(2), grows(n))};
}
Data array_size(Builder& b, TfNode& n) { return {length_of(b, list_input(n, 1))}; }
Data array_split(Builder& b, TfNode& n) { return {with_pieces(b, list_input(n, 3), n.input(1), n.input(2))}; }
Data array_write(Builder& b, TfNode& n) { return {with_item(b, list_input(n, 3), n.input(1), n.input(2), grows(n))}; }
Data close(Builder& /*b*/, TfNode& /*n*/) { return {}; }
Data concat(Builder& b, TfNode& n) { return {concat_of(b, list_input(n, 0))}; }
Data gather(Builder& b, TfNode& n) { return {gather_items(b, shaped_list(b, n, 2), n.input(1))}; }
Data get_item(Builder& b, TfNode& n) { return {item_of(b, shaped_list(b, n, 2), n.input(1))}; }
Data length(Builder& b, TfNode& n) { return {length_of(b, list_input(n, 0))}; }
Data reserve(Builder& b, TfNode& n) { return {blank_list(b, n, 0, b.count_of(n.input(1)))}; }
Data resize(Builder& b, TfNode& n) { return {resized(b, list_input(n, 0), n.input(1))}; }
Data scatter_into(Builder& b, TfNode& n) { return {with_items(b, list_input(n, 0), n.input(2), n.input(1), true)}; }
Data split(Builder& b, TfNode& n) { return {with_pieces(b, blank_list(b, n, 1, 0), n.input(0), n.input(2))}; }

constexpr FlowOp rows[] = {
    op<empty>("EmptyTensorList"),
    op<from_variant>("RaggedTensorFromVariant", "output_nested_splits:output_ragged_rank output_dense_values"),
    op<to_variant>("RaggedTensorToVariant"),
    op<close>("TensorArrayCloseV3"),
    op<array_concat>("TensorArrayConcatV3", "value lengths"),
    op<array_gather>("TensorArrayGatherV3"),
    op<array_read>("TensorArrayReadV3"),
    op<array_scatter>("TensorArrayScatterV3"),
    op<array_size>("TensorArraySizeV3"),
    op<array_split>("TensorArraySplitV3"),
    op<array>("TensorArrayV3", "handle flow"),
    op<array_write>("TensorArrayWriteV3"),
    op<concat>("TensorListConcat", "tensor lengths"),
    op<concat>("TensorListConcatV2", "tensor lengths"),
    op<element_shape>("TensorListElementShape"),
    op<from_tensor>("TensorListFromTensor"),
    op<gather>("TensorListGather"),
    op<get_item>("TensorListGetItem"),
    op<length>("TensorListLength"),
    op<pop_back>("TensorListPopBack", "output_handle tensor"),
    op<push_back>("TensorListPushBack"),
    op<reserve>("TensorListReserve"),
    op<resize>("TensorListResize"),
    op<scatter_into_new>("TensorListScatter"),
    op<scatter_into>("TensorListScatterIntoExistingList"),
    op<scatter_into_new>("TensorListScatterV2"),
    op<set_item>("TensorListSetItem"),
    op<split>("TensorListSplit"),
    op<stack>("TensorListStack"),
};

}  // namespace

std::span<const FlowOp> list_ops() { return rows; }

}  // namespace ingot::tf
