#include "loop/lower.hpp"

#include "loop/writer.hpp"
#include "ops/elementwise.hpp"
#include "ops/matmul.hpp"
#include "ops/movement.hpp"
#include "ops/reduction.hpp"
#include "ops/window.hpp"
#include "passes/fuse.hpp"

namespace ingot::loop {
namespace {

Shape with(Shape index, size_t axis, const Dim& value) {
  index[axis] = value;
  return index;
}

Shape all_but_last(const Shape& shape, size_t count = 1) {
  return {shape.begin(), shape.end() - static_cast<std::ptrdiff_t>(count)};
}

Shape joined(Shape front, const Shape& back) {
  front.insert(front.end(), back.begin(), back.end());
  return front;
}

/// `index` with 0 wherever `x` has size 1 among its batch axes.
Shape batch_index(Shape index, Value x) {
  for (size_t axis = 0; axis + 2 < x.rank(); ++axis) {
    if (x.shape()[axis] == 1) index[axis] = 0;
  }
  return index;
}

Loop store_result(LoopWriter&& writer, const Graph& body, const Shape& index) {
  const Value result = body.outputs.front();
  writer.store(writer.read(result, {index}), ravel(index, result.shape()));
  return std::move(writer).finish();
}

/// The element that tap `taps` of output `pixel` meets, or the identity of `fn` if it meets none.
Id read_tap(LoopWriter& writer, const Node& anchor, const Shape& pixel, const Shape& taps, const Dim& channel,
            Shape guards = {}) {
  const auto* conv = anchor.op.as<Conv>();
  const Window& window = conv ? conv->window : anchor.op.as<Pool>()->window;
  const Value x = anchor.inputs[0];
  Shape index = {pixel.front()};
  for (size_t axis = 0; axis < window.rank(); ++axis) {
    const int64_t spacing = conv ? conv->spacing[axis] : 1;
    const Dim& size = x.shape()[axis + 1];
    const Dim at = pixel[axis + 1] * window.strides[axis] + taps[axis] * window.dilations[axis] - window.pads[axis];
    const Dim place = index.emplace_back(at / spacing);
    if (spacing > 1) guards.push_back(-(at % spacing));
    if (!provably_non_negative(-window.pads[axis])) guards.push_back(place);
    if (spacing > 1 || !provably_non_negative(-window.pad_after(axis, size))) guards.push_back(size - 1 - place);
  }
  index.push_back(channel);
  const Fn fn = conv ? Fn::add : anchor.op.as<Pool>()->fn;
  return writer.read_or(x, {index}, guards, writer.literal(identity_of(fn, x.dtype())));
}

/// Adds the phase that folds the anchor's operands into its element at `index`.
Id fold_operands(LoopWriter& writer, const Node& anchor, const Shape& index) {
  const Value x = anchor.inputs[0];
  if (const auto* reduce = anchor.op.as<Reduce>()) {
    const Shape variables = writer.begin_phase(permuted(x.shape(), reduce->axes));
    Shape from = index;
    for (size_t i = 0; i < variables.size(); ++i) from[reduce->axes[i]] = variables[i];
    return writer.reduce(reduce->fn, writer.read(x, {from}));
  }
  if (const auto* pool = anchor.op.as<Pool>()) {
    const Shape taps = writer.begin_phase(to_shape(pool->window.kernel));
    return writer.reduce(pool->fn, read_tap(writer, anchor, index, taps, index.back()));
  }
  const Value weights = anchor.inputs[1];
  std::vector<Id> factors;
  if (const auto* conv = anchor.op.as<Conv>()) {
    const Shape taps = writer.begin_phase({weights.shape().begin() + 1, weights.shape().end()});
    const Dim group = conv->groups == 1 ? 0 : index.back() / (weights.shape().front() / conv->groups);
    factors = {read_tap(writer, anchor, index, taps, group * weights.shape().back() + taps.back()),
               writer.read(weights, {joined({index.back()}, taps)})};
  } else {
    const Dim k = writer.begin_phase({x.shape().back()}).front();
    factors = {writer.read(x, {batch_index(with(index, x.rank() - 1, k), x)}),
               writer.read(weights, {batch_index(with(index, x.rank() - 2, k), weights)})};
  }
  if (const DType sums = anchor.result().dtype(); is_integer(sums) && sums != x.dtype()) {
    for (Id& factor : factors) {
      factor = writer.emit({.kind = Instruction::Kind::cast, .dtype = sums, .operands = {factor}, .rounded_to = sums});
    }
  }
  return writer.reduce(Fn::add, writer.apply(Fn::mul, factors));
}

Loop lower_softmax(const Graph& body, const Node& anchor, size_t axis) {
  LoopWriter writer(body);
  const Value x = anchor.inputs[0];
  const Shape row = writer.add_axes(with(x.shape(), axis, 1));
  const auto begin_pass = [&] { return with(row, axis, writer.begin_phase({x.shape()[axis]}).front()); };
  const Id largest = writer.reduce(Fn::max, writer.read(x, {begin_pass()}));
  const auto weight = [&](const Shape& index) {
    return writer.apply(Fn::exp, {writer.apply(Fn::sub, {writer.read(x, {index}), largest})});
  };
  const Id total = writer.reduce(Fn::add, weight(begin_pass()));
  const Shape index = begin_pass();
  writer.define(anchor.result(), writer.apply(Fn::div, {weight(index), total}));
  return store_result(std::move(writer), body, index);
}

/// The mean is subtracted before squaring: the one-pass formula cancels when the mean dwarfs the spread.
Loop lower_normalize(const Graph& body, const Node& anchor, const Normalize& op) {
  LoopWriter writer(body);
  const Value x = anchor.inputs[0];
  const DType dtype = arithmetic_dtype(x.dtype());
  const Shape extents = permuted(x.shape(), op.axes);
  Shape index = x.shape();
  for (const int64_t axis : op.axes) index[axis] = 1;
  index = writer.add_axes(index);
  std::optional<Id> mean;
  const auto begin_pass = [&] {
    const Shape variables = writer.begin_phase(extents);
    for (size_t i = 0; i < variables.size(); ++i) index[op.axes[i]] = variables[i];
    const Id element = writer.read(x, {index});
    return mean ? writer.apply(Fn::sub, {element, *mean}) : element;
  };
  const auto average = [&](Id element) {
    const Id total = writer.reduce(Fn::add, element);
    writer.begin_phase();
    const Id count =
        writer.emit({.kind = Instruction::Kind::index, .dtype = dtype, .position = element_count(extents)});
    return writer.apply(Fn::div, {total, count});
  };
  if (op.centered) mean = average(begin_pass());
  const Id deviation = begin_pass();
  const Id variance = average(writer.apply(Fn::mul, {deviation, deviation}));
  const Id epsilon = writer.literal(Tensor::of<double>({}, {op.epsilon}).cast(dtype));
  const Id factor = writer.apply(Fn::rsqrt, {writer.apply(Fn::add, {variance, epsilon})});
  writer.define(anchor.result(), writer.apply(Fn::mul, {begin_pass(), factor}));
  return store_result(std::move(writer), body, index);
}

std::vector<Loop> lower_concat(const Graph& body, const Node& anchor, size_t axis) {
  std::vector<Loop> loops;
  Dim start = 0;
  for (const Value& part : anchor.inputs) {
    LoopWriter writer(body);
    const Shape index = writer.add_axes(part.shape());
    writer.begin_phase();
    writer.define(anchor.result(), writer.read(part, {index}));
    loops.push_back(store_result(std::move(writer), body, with(index, axis, index[axis] + start)));
    start = start + part.shape()[axis];
  }
  return loops;
}

bool shares_right_operand(const Node& product) {
  return element_count(all_but_last(product.inputs[1].shape(), 2)) == 1;
}

/// The index, in the anchor's result, of all but the last axis.
Shape row_index(const Node& anchor, const Dim& batch, const Dim& row) {
  const Shape& shape = anchor.result().shape();
  if (anchor.op.is<Conv>() || shares_right_operand(anchor)) return unravel(row, all_but_last(shape));
  return joined(unravel(batch, all_but_last(shape, 2)), {row});
}

Dim group_of(const Node& anchor, const Dim& batch) {
  const auto* conv = anchor.op.as<Conv>();
  return conv && conv->groups > 1 ? batch : 0;
}

}  // namespace

std::vector<Loop> lower(const Graph& body) {
  const Node* anchor = anchor_of(body);
  if (const auto* concat = anchor ? anchor->op.as<Concat>() : nullptr) return lower_concat(body, *anchor, concat->axis);
  if (const auto* softmax = anchor ? anchor->op.as<Softmax>() : nullptr)
    return {lower_softmax(body, *anchor, softmax->axis)};
  if (const auto* normalize = anchor ? anchor->op.as<Normalize>() : nullptr)
    return {lower_normalize(body, *anchor, *normalize)};
  LoopWriter writer(body);
  const Shape index = writer.add_axes(body.outputs.front().shape());
  if (anchor) writer.define(anchor->result(), fold_operands(writer, *anchor, index));
  writer.begin_phase();
  return {store_result(std::move(writer), body, index)};
}

Loop lower_epilogue(const Graph& body) { return lower_epilogue(body, body.outputs.front().shape(), std::identity()); }

Loop lower_epilogue(const Graph& body, const Shape& extents, const std::function<Shape(const Shape&)>& index) {
  const Value product = anchor_of(body)->result();
  LoopWriter writer(body);
  const Shape at = index(writer.add_axes(extents));
  writer.begin_phase();
  writer.define(product, writer.emit({.kind = Instruction::Kind::product, .dtype = product.dtype()}));
  return store_result(std::move(writer), body, at);
}

Loop lower_read(const Graph& body, Value value, const Shape& extents, const std::function<Place(const Shape&)>& place) {
  LoopWriter writer(body);
  const Shape at = writer.add_axes(extents);
  const auto [index, guards] = place(at);
  writer.begin_phase();
  const Id element = guards.empty()
                         ? writer.read(value, {index})
                         : writer.read_or(value, {index}, guards, writer.literal(identity_of(Fn::add, value.dtype())));
  writer.store(element, ravel(at, extents));
  return std::move(writer).finish();
}

GemmSizes gemm_sizes(const Node& anchor) {
  const Shape& result = anchor.result().shape();
  const Dim all_rows = element_count(all_but_last(result));
  if (const auto* conv = anchor.op.as<Conv>()) {
    return {conv->groups, all_rows, result.back() / conv->groups,
            element_count(std::span(anchor.inputs[1].shape()).subspan(1))};
  }
  const Dim& depth = anchor.inputs[1].shape()[result.size() - 2];
  if (shares_right_operand(anchor)) return {1, all_rows, result.back(), depth};
  return {element_count(all_but_last(result, 2)), result[result.size() - 2], result.back(), depth};
}

Loop lower_gemm_left(const Graph& body, const Dim& padded_depth) {
  const Node& anchor = *anchor_of(body);
  const GemmSizes sizes = gemm_sizes(anchor);
  const Shape extents = {sizes.batch, sizes.rows, padded_depth};
  LoopWriter writer(body);
  const Shape at = writer.add_axes(extents);
  const Shape row = row_index(anchor, at[0], at[1]);
  writer.begin_phase();
  const Shape guards = padded_depth == sizes.depth ? Shape() : Shape{sizes.depth - 1 - at[2]};
  Id element = 0;
  if (anchor.op.is<Conv>()) {
    const Shape& filter = anchor.inputs[1].shape();
    const Shape taps = unravel(at[2], std::span(filter).subspan(1));
    element = read_tap(writer, anchor, row, taps, group_of(anchor, at[0]) * filter.back() + taps.back(), guards);
  } else {
    const Value x = anchor.inputs[0];
    element = writer.read_or(x, {batch_index(joined(row, {at[2]}), x)}, guards,
                             writer.literal(identity_of(Fn::add, x.dtype())));
  }
  writer.store(element, ravel(at, extents));
  return std::move(writer).finish();
}

Loop lower_gemm_epilogue(const Graph& body) {
  const Node& anchor = *anchor_of(body);
  const GemmSizes sizes = gemm_sizes(anchor);
  return lower_epilogue(body, {sizes.batch, sizes.rows, sizes.columns}, [&](const Shape& at) {
    return joined(row_index(anchor, at[0], at[1]), {group_of(anchor, at[0]) * sizes.columns + at[2]});
  });
}

}  // namespace ingot::loop
