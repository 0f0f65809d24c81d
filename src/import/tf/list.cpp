#include "import/tf/list.hpp"

#include <algorithm>

#include "import/tf/node.hpp"
#include "import/tf/ops/run_time_sizes.hpp"
#include "ops/control_flow.hpp"
#include "ops/elementwise.hpp"
#include "ops/lists.hpp"
#include "ops/sources.hpp"

namespace ingot::tf {
namespace {

/// A longer list is stored, since stacking it would take a node for each item.
constexpr int64_t max_separate_items = 256;

std::optional<Dim> known_number(Value x) {
  const auto contents = contents_of(x);
  return contents && contents->size() == 1 ? std::optional(contents->front()) : std::nullopt;
}

/// The place, if the list can hold it as a separate value.
std::optional<int64_t> separate_place(const std::optional<Dim>& place) {
  const int64_t number = place.value_or(-1).constant().value_or(-1);
  return number >= 0 && number < max_separate_items ? std::optional(number) : std::nullopt;
}

void require_place(Builder& b, const Dim& place, const Dim& length) {
  b.checks.non_negative(min(place, length - place - 1), "a list of {} items has no item {}", {length, place});
}

OpenShape open_shape(std::span<const Dim> shape) { return OpenSizes(shape.begin(), shape.end()); }

/// An item's shape. Each size that nothing settles is a new symbol, which is added to `defines`.
Shape item_shape(Builder& b, const List& list, Shape& defines) {
  const OpenShape& known = list.seen ? list.seen : list.declared;
  if (!known) {
    throw Error({.cause = "it reads a list whose items have no known rank, as none has been written yet",
                 .fix = "give the TensorArray an element_shape"});
  }
  Shape shape;
  for (const auto& size : *known) shape.push_back(size ? *size : defines.emplace_back(b.fresh_size()));
  return shape;
}

/// Every item, if there are some and the list holds them separately.
std::optional<Values> separate_items(Builder& b, const List& list) {
  const auto count = separate_place(list.length);
  if (!count || list.items.empty()) return std::nullopt;
  Values items;
  for (int64_t place = 0; place < *count; ++place) {
    if (!items.emplace_back(list.items.contains(place) ? list.items.at(place) : unset_item(b, list)))
      return std::nullopt;
  }
  return items;
}

/// `item` under the constant sizes that the list declares.
Value as_declared(Builder& b, const List& list, Value item) {
  require(item.dtype() == list.dtype, "a list of {} cannot hold {}", list.dtype, item.type());
  if (!list.declared) return item;
  require(list.declared->size() == item.rank(), "a list of items of rank {} cannot hold {}", list.declared->size(),
          item.type());
  Shape shape = item.shape();
  for (size_t axis = 0; axis < shape.size(); ++axis) {
    const std::optional<Dim>& size = (*list.declared)[axis];
    if (!size || !size->is_constant()) continue;
    b.checks.equal(std::exchange(shape[axis], *size), *size, "an item has an axis of size {}, where the list takes {}");
  }
  return b.reshape(item, shape);
}

/// `list` after a loop has put each slice of `x` at its place in `indices`.
Value store_slices(Builder& b, Value list, Value indices, Value x, bool grows) {
  const auto remains = [&](const Values& state) { return b.less(state[0], b.size_value(x.shape()[0], DType::i32)); };
  const auto store = [&](const Values& state) -> Values {
    const Values operands = {state[1], b.gather(indices, state[0], 0), b.gather(x, state[0], 0)};
    return {b.add(state[0], 1), b.emit(SetItem{grows}, operands)};
  };
  return while_loop(b, {b.scalar(0, DType::i32), list}, remains, store).back();
}

}  // namespace

OpenShape common_shape(const OpenShape& a, const OpenShape& b) {
  if (!a || !b) return a ? a : b;
  if (a->size() != b->size()) refuse("lists whose items differ in rank");
  OpenSizes sizes = *a;
  for (size_t axis = 0; axis < sizes.size(); ++axis) {
    if (sizes[axis] != (*b)[axis]) sizes[axis].reset();
  }
  return sizes;
}

List list_of_slices(Value x) {
  require(x.rank() > 0, "a scalar has no slices to make a list of");
  return {
      .dtype = x.dtype(), .seen = open_shape(std::span(x.shape()).subspan(1)), .length = x.shape()[0], .stacked = x};
}

Value stored(Builder& b, const List& list) {
  if (list.stored) return list.stored;
  Value value = b.emit(ResizeList{}, {b.emit(EmptyList{}, {}), length_of(b, list)});
  if (list.stacked) return store_slices(b, value, b.iota(DType::i32, {list.stacked.shape()[0]}), list.stacked, false);
  for (const auto& [place, item] : list.items)
    value = b.emit(SetItem{}, {value, b.size_value(place, DType::i32), item});
  return value;
}

List stored_in(List list, Value value) {
  list.items.clear();
  list.stacked = {};
  list.stored = value;
  return list;
}

Value length_of(Builder& b, const List& list) {
  return list.length ? b.size_value(*list.length, DType::i32) : b.cast(b.emit(ListLength{}, {list.stored}), DType::i32);
}

List resized(Builder& b, List list, Value length) {
  const std::optional<Dim> count = known_number(length);
  if (count && count == list.length) return list;
  if (count && !list.stored && !list.stacked && (list.items.empty() || count->is_constant())) {
    b.checks.non_negative(*count, "a list cannot have {} items", {*count});
    std::erase_if(list.items, [&](const auto& entry) { return entry.first >= count->value(); });
  } else {
    list = stored_in(list, b.emit(ResizeList{}, {stored(b, list), b.reshape(length, {})}));
  }
  list.length = count;
  return list;
}

List with_item(Builder& b, List list, Value index, Value item, bool grows) {
  if (list.holds_rows && !list.seen) list.dtype = item.dtype();
  item = as_declared(b, list, item);
  const std::optional<Dim> place = known_number(index);
  std::optional<Dim> length = list.length;
  if (grows) length = length && place ? std::optional(max(*length, *place + 1)) : std::nullopt;
  const auto number = separate_place(place);
  if (number && length && !list.stored && !list.stacked) {
    require_place(b, *number, *length);
    list.items[*number] = item;
  } else {
    list = stored_in(list, b.emit(SetItem{grows}, {stored(b, list), b.reshape(index, {}), item}));
  }
  list.length = length;
  list.seen = common_shape(list.seen, open_shape(item.shape()));
  return list;
}

List with_items(Builder& b, List list, Value indices, Value x, bool grows) {
  List slices = list_of_slices(x);
  require(indices.rank() == 1 && x.dtype() == list.dtype, "a list of {} cannot take {} at the indices {}", list.dtype,
          x.type(), indices.type());
  b.checks.equal(indices.shape()[0], x.shape()[0], "there are {} indices for {} items");
  if (!list.seen && list.length && counts_from_zero(indices)) {
    const Dim count = x.shape()[0];
    if (!grows) b.checks.non_negative(*list.length - count, "a list of {} items cannot take {}", {*list.length, count});
    const Dim unset = max(*list.length - count, 0);
    Shape after(x.rank(), 0);
    after.front() = unset;
    slices = list_of_slices(b.pad(x, Shape(x.rank(), 0), after, 0));
    slices.declared = list.declared;
    return slices;
  }
  list = stored_in(list, store_slices(b, stored(b, list), indices, x, grows));
  list.seen = common_shape(list.seen, slices.seen);
  if (grows) list.length.reset();
  return list;
}

Value unset_item(Builder& b, const List& list) {
  Shape defines;
  const Shape shape = item_shape(b, list, defines);
  return defines.empty() ? zeros(b, list.dtype, shape) : Value();
}

Value item_of(Builder& b, const List& list, Value index) {
  index = b.reshape(index, {});
  const std::optional<Dim> place = known_number(index);
  if (place && list.length) require_place(b, *place, *list.length);
  if (list.stacked) {
    return place ? b.squeeze(b.narrow(list.stacked, 0, *place, 1), {0}) : b.gather(list.stacked, index, 0);
  }
  if (const auto number = separate_place(place); number && !list.stored) {
    const Value item = list.items.contains(*number) ? list.items.at(*number) : unset_item(b, list);
    if (item) return item;
  }
  GetItem get{.type = {list.dtype, {}}};
  get.type.shape = item_shape(b, list, get.defines);
  if (!list.stored && get.defines.empty()) return b.gather(stack_of(b, list), index, 0);
  return b.emit(get, {stored(b, list), index});
}

Value stack_of(Builder& b, const List& list) {
  if (list.stacked) return list.stacked;
  if (const auto items = separate_items(b, list)) return b.stack(*items, 0);
  JoinList join{.type = {list.dtype, {}}};
  Shape& shape = join.type.shape = item_shape(b, list, join.defines);
  shape.insert(shape.begin(), list.length ? *list.length : join.defines.emplace_back(b.fresh_size()));
  if (!list.stored && list.items.empty() && join.defines.empty()) return zeros(b, list.dtype, shape);
  return b.emit(join, {stored(b, list)});
}

Value concat_of(Builder& b, const List& list) {
  if (const auto items = separate_items(b, list)) return b.concat(*items, 0);
  JoinList join{.stacks = false, .type = {list.dtype, {}}};
  join.type.shape = item_shape(b, list, join.defines);
  require(join.type.rank() > 0, "scalars cannot be joined along an axis");
  if (std::ranges::count(join.defines, join.type.shape.front()) > 0) return b.emit(join, {stored(b, list)});
  const Value stack = stack_of(b, list);
  Shape shape(stack.shape().begin() + 1, stack.shape().end());
  shape.front() = shape.front() * stack.shape().front();
  return b.reshape(stack, shape);
}

bool counts_from_zero(Value indices) {
  if (indices.rank() != 1) return false;
  if (const Tensor* tensor = constant_of(indices))
    return tensor->to_vector<int64_t>() == first_integers(tensor->size());
  const auto* map = indices.made_by<Map>();
  if (!map) return indices.made_by<Iota>() != nullptr;
  // Builder::range writes iota * step + start.
  const bool changes_nothing = (map->fn == Fn::add && scalar_of(indices.operand(1)) == 0.0) ||
                               (map->fn == Fn::mul && scalar_of(indices.operand(1)) == 1.0);
  return changes_nothing && counts_from_zero(indices.operand(0));
}

}  // namespace ingot::tf
