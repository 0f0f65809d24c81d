// Sequences and optionals. While the number of their items is known, they cost nothing at run time.
#include <algorithm>

#include "import/onnx/inputs.hpp"
#include "import/onnx/loops.hpp"
#include "import/onnx/scope.hpp"
#include "import/onnx/table.hpp"
#include "ops/lists.hpp"
#include "ops/ordering.hpp"

namespace ingot::onnx {
namespace {

/// More parts than this are made by a loop.
constexpr int64_t max_parts_in_line = 256;
/// Where the model does not give the rank of an item, the nodes that read it are built for each rank up to this.
constexpr int64_t max_open_rank = 5;

Value position_in(Builder& b, OnnxNode& n, size_t input) {
  const Value position = n.optional_input(input);
  return position ? b.reshape(b.cast(position, DType::i64), {}) : Value();
}

/// The place among the known parts, if the position is known too.
std::optional<int64_t> known_place(const Datum& sequence, Value position) {
  if (sequence.value || !constant_of(position)) return std::nullopt;
  const int64_t count = std::ssize(sequence.parts);
  const int64_t place = required_ints(position, "the position").front();
  require(place >= -count && place < count, "a sequence of {} items has no item {}", count, place);
  return place < 0 ? place + count : place;
}

Value from_the_front(Builder& b, Value list, Value position) {
  if (scalar_of(position) >= 0.0) return position;
  return b.select(b.less(position, 0), b.add(position, b.emit(ListLength{}, {list})), position);
}

/// Gives the items of a list the rank that the one at `index` turns out to have.
void settle_rank(Builder& b, OnnxNode& n, Datum& container, Value index) {
  ItemType& item = container.form.item;
  if (item.rank != ItemType::Rank::mixed || !container.value) return;
  std::vector<Ints> ranks;
  for (const int64_t rank : first_integers(max_open_rank + 1)) ranks.push_back({rank});
  item.sizes.resize(n.one_of(b.emit(ItemRank{}, {container.value, index}), ranks).front());
  item.rank = ItemType::Rank::known;
}

Value item_at(Builder& b, OnnxNode& n, Datum sequence, Value position) {
  if (const auto place = known_place(sequence, position)) return sequence.parts[*place].value;
  sequence.value = packed(b, sequence, sequence.form);
  settle_rank(b, n, sequence, position);
  return item_of(b, sequence.value, position, sequence.form.item);
}

Data empty_sequence(Builder& /*b*/, OnnxNode& n) {
  Datum sequence = sequence_of({});
  sequence.form.item.dtype = dtype_from_code(n.integer("dtype", code_of(DType::f32)));
  return {sequence};
}

Data sequence_at(Builder& b, OnnxNode& n) {
  Datum sequence = sequence_in(b, n.datum(0));
  const Value position = b.reshape(b.cast(n.input(1), DType::i64), {});
  if (const auto place = known_place(sequence, position)) return {sequence.parts[*place]};
  sequence.value = packed(b, sequence, sequence.form);
  return {item_at(b, n, sequence, from_the_front(b, sequence.value, position))};
}

Data erase(Builder& b, OnnxNode& n) {
  Datum sequence = sequence_in(b, n.datum(0));
  const Value position = n.optional_input(1) ? position_in(b, n, 1) : b.scalar(-1, DType::i64);
  if (const auto place = known_place(sequence, position)) {
    sequence.parts.erase(sequence.parts.begin() + *place);
    return {sequence};
  }
  return {unpacked(b.emit(EraseItem{}, {packed(b, sequence, sequence.form), position}), sequence.form)};
}

/// The sequence of `make(0)`, ..., `make(count - 1)`.
Datum generated(Builder& b, Value count, const std::function<Value(Value)>& make) {
  if (const auto known = scalar_of(count); known > 0.0 && known <= max_parts_in_line) {
    Values items;
    while (static_cast<double>(items.size()) < *known)
      items.push_back(make(b.size_value(std::ssize(items), DType::i64)));
    return sequence_of(items);
  }
  const auto add_one = [&](Value turn, const Data& state) -> Data { return {inserted(b, state.front(), make(turn))}; };
  return repeat_times(b, count, {sequence_of({})}, add_one).front();
}

/// `size` slices from `start`. A gather needs no new plan for each start.
Value part_of(Builder& b, Value x, int64_t axis, Value start, const Dim& size) {
  if (contents_of(start)) return b.narrow(x, axis, b.count_of(start), size);
  return b.gather(x, b.add(b.iota(DType::i64, {size}), start), axis);
}

Data split_to_sequence(Builder& b, OnnxNode& n) {
  const Value x = n.input(0);
  const int64_t axis = normalized_axis(n.integer("axis", 0), x.rank());
  const Dim length = x.shape()[axis];
  const auto number = [&](const Dim& size) { return b.size_value(size, DType::i64); };
  const bool keeps_axis = n.flag("keepdims", true);
  // PyTorch gives a size of 1 to unbind an axis, and ONNX Runtime then heeds `keepdims`, unlike the standard.
  if (!n.optional_input(1) || (n.input(1).rank() == 0 && scalar_of(n.input(1)) == 1.0)) {
    return {generated(b, number(length), [&](Value i) {
      const Value part = part_of(b, x, axis, i, 1);
      return keeps_axis ? part : b.squeeze(part, {axis});
    })};
  }
  const Value split = b.cast(n.input(1), DType::i64);
  if (split.rank() == 0) {
    const Dim size = b.count_of(split);
    b.checks.non_negative(size - 1, "the parts cannot be of size {}", {size});
    return {generated(b, number(ceil_div(length, max(size, 1))), [&](Value i) {
      const Value start = b.mul(i, number(size));
      return part_of(b, x, axis, start,
                     length % size == 0 ? size : b.count_of(b.min(number(size), b.sub(number(length), start))));
    })};
  }
  require(split.rank() == 1, "the sizes of the parts are {}, not a vector", split.type());
  if (constant_of(split) || contents_of(split)) return {sequence_of(b.split(x, axis, b.sizes_of(split)))};
  b.checks.equal(b.count_of(b.reduce(Fn::add, split, {0}, false)), length,
                 "parts that add up to {} do not fill an axis of size {}");
  const Value starts = cumulative(b, Combine::add, split, 0, {.exclusive = true});
  return {generated(b, number(split.shape()[0]), [&](Value i) {
    return part_of(b, x, axis, b.gather(starts, i, 0), b.count_of(b.gather(split, i, 0)));
  })};
}

Data concat_from_sequence(Builder& b, OnnxNode& n) {
  Datum sequence = sequence_in(b, n.datum(0));
  int64_t axis = n.attr<int64_t>("axis");
  const bool stacks = n.flag("new_axis");
  if (!sequence.value) {
    Values items;
    for (const Datum& part : sequence.parts) items.push_back(part.value);
    return {stacks ? b.stack(items, axis) : b.concat(items, axis)};
  }
  settle_rank(b, n, sequence, b.scalar(0, DType::i64));
  if (stacks) return {b.move_axis(stacked(b, sequence), 0, axis)};
  axis = normalized_axis(axis, sequence.form.item.sizes.size());
  if (sequence.form.item.sizes[axis]) {
    const Value all = b.move_axis(stacked(b, sequence), 0, axis);
    Shape shape = all.shape();
    shape[axis + 1] = shape[axis] * shape[axis + 1];
    shape.erase(shape.begin() + axis);
    return {b.reshape(all, shape)};
  }
  // A list joins only along the leading axis.
  if (axis > 0) {
    sequence =
        generated(b, length_of(b, sequence), [&](Value i) { return b.move_axis(item_at(b, n, sequence, i), axis, 0); });
  }
  JoinList join{.stacks = false, .type = {}};
  join.type = {sequence.form.item.dtype, item_shape(b, sequence.form.item, join.defines)};
  return {b.move_axis(b.emit(join, {sequence.value}), 0, axis)};
}

Data sequence_map(Builder& b, OnnxNode& n) {
  const auto body = n.attr<Subgraph>("body");
  Data inputs = {sequence_in(b, n.datum(0))};
  while (inputs.size() < n.input_count()) inputs.push_back(n.datum(inputs.size()));
  const Value count = length_of(b, inputs.front());
  for (Datum& x : inputs) {
    if (!x.form.is_sequence) continue;
    settle_rank(b, n, x, b.scalar(0, DType::i64));
    if (&x == &inputs.front()) continue;
    b.checks.equal(b.count_of(length_of(b, x)), b.count_of(count), "it maps sequences of {} and {} items together");
  }
  return repeat_times(b, count, Data(body->outputs.size(), sequence_of({})), [&](Value turn, const Data& state) {
    Data arguments;
    for (const Datum& x : inputs) arguments.push_back(x.form.is_sequence ? item_at(b, n, x, turn) : x);
    Data results = n.scope().import_subgraph(*body, arguments);
    for (size_t i = 0; i < results.size(); ++i) results[i] = appended(b, state[i], results[i]);
    return results;
  });
}

bool is_omitted(const Datum& x) { return x.kind == Datum::Kind::tensor && !x.value; }

Data optional(Builder& /*b*/, OnnxNode& n) {
  const Datum content = n.datum(0);
  n.waive("type");
  if (!is_omitted(content)) return {optional_of(content)};
  Form form = declared_form(n.attr<ValueInfo>("type"));
  form.is_optional = true;
  form.item = {form.item.dtype};
  return {unpacked({}, form)};
}

Data has_element(Builder& b, OnnxNode& n) {
  const Datum x = n.datum(0);
  if (!x.form.is_optional) return {b.scalar(is_omitted(x) ? 0 : 1, DType::boolean)};
  return {b.cast(length_of(b, x), DType::boolean)};
}

Data get_element(Builder& b, OnnxNode& n) {
  Datum x = n.datum(0);
  require(!is_omitted(x), "it lacks its input");
  if (!x.form.is_sequence) settle_rank(b, n, x, b.scalar(0, DType::i64));
  return {content_of(b, x)};
}

constexpr auto rows = std::to_array<DataOp>({
    {"Identity", [](Builder& /*b*/, OnnxNode& n) -> Data { return {n.datum(0)}; }},
    {"SequenceEmpty", empty_sequence},
    {"SequenceConstruct", [](Builder& /*b*/, OnnxNode& n) -> Data { return {sequence_of(n.inputs())}; }},
    {"SequenceLength", [](Builder& b, OnnxNode& n) -> Data { return {length_of(b, sequence_in(b, n.datum(0)))}; }},
    {"SequenceAt", sequence_at},
    {"SequenceInsert",
     [](Builder& b, OnnxNode& n) -> Data {
       return {inserted(b, sequence_in(b, n.datum(0)), n.input(1), position_in(b, n, 2))};
     }},
    {"SequenceErase", erase},
    {"SplitToSequence", split_to_sequence},
    {"ConcatFromSequence", concat_from_sequence},
    {"SequenceMap", sequence_map},
    {"Optional", optional},
    {"OptionalHasElement", has_element},
    {"OptionalGetElement", get_element},
});

}  // namespace

DataOps sequence_ops() { return rows; }

}  // namespace ingot::onnx
