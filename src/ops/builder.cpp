// Builder: the way in, sources, elementwise ops, reductions and products.
#include "ops/builder.hpp"

#include <algorithm>
#include <cmath>

#include "ops/elementwise.hpp"
#include "ops/fold.hpp"
#include "ops/matmul.hpp"
#include "ops/movement.hpp"
#include "ops/reduction.hpp"
#include "ops/sources.hpp"

namespace ingot {

int64_t normalized_axis(int64_t axis, size_t rank) {
  const auto count = static_cast<int64_t>(rank);
  require(axis >= -count && axis < count, "a tensor of rank {} has no axis {}", rank, axis);
  return axis < 0 ? axis + count : axis;
}

Ints normalized_axes(Ints axes, size_t rank) {
  for (int64_t& axis : axes) axis = normalized_axis(axis, rank);
  std::ranges::sort(axes);
  axes.erase(std::unique(axes.begin(), axes.end()), axes.end());
  return axes;
}

Values Builder::emit_all(const Op& op, const Values& inputs) {
  if (op.is<Constant>()) return {root_->append(op, {}, checks).result()};
  const Types types = op.infer({types_of(inputs), checks});
  append_local_checks();
  if (op.nature() != Nature::kernel) {
    if (auto results = evaluate_now(op, inputs, types)) return std::move(*results);
  } else if (const auto folded = types.size() == 1 ? fold(*this, op, inputs, types.front()) : std::nullopt) {
    return {*folded};
  }
  Checks repeated{.source = checks.source, .pending = {}};
  const Node& node = graph_->append(op, inputs, repeated);
  if (role_ == Role::importer && op.nature() == Nature::kernel && node.types.size() == 1)
    return {with_short_sizes(node.result())};
  Values results;
  for (size_t i = 0; i < node.types.size(); ++i) results.push_back(node.result(i));
  return results;
}

/// This is how a table's initializer, or any other work on constant strings, runs at build time.
std::optional<Values> Builder::evaluate_now(const Op& op, const Values& inputs, const Types& types) {
  const Shape defines = op.defines();
  bool is_closed =
      op.nature() == Nature::interpreted && regions_of(op).empty() && (defines.empty() || role_ == Role::importer);
  for_each_symbol(op, [&](const Atom& symbol) {
    is_closed = is_closed && std::ranges::count(defines, symbol.text, &Dim::text) > 0;
  });
  if (!is_closed || !std::ranges::all_of(inputs, constant_of) ||
      std::ranges::count(types, DType::list, &Type::dtype) > 0)
    return std::nullopt;
  Tensors tensors;
  for (const Value& input : inputs) tensors.push_back(*constant_of(input));
  Values results;
  for (Tensor& result : op.evaluate({tensors, types, {}})) results.push_back(constant(std::move(result)));
  return results;
}

Value Builder::constant(Tensor tensor) { return emit(Constant{std::move(tensor)}, {}); }

Value Builder::scalar(double number, DType dtype) { return constant(Tensor::of<double>({}, {number}).cast(dtype)); }

Value Builder::symbolic(DType dtype, Ints shape, Shape elements) {
  return emit(Symbolic{dtype, std::move(shape), std::move(elements)}, {});
}

Value Builder::iota(DType dtype, Shape shape, int64_t axis) {
  axis = normalized_axis(axis, shape.size());
  return emit(Iota{dtype, std::move(shape), axis}, {});
}

Value Builder::range(Value start, Value stop, Value step) {
  const auto stride = scalar_of(step);
  require(stride != 0.0, "the step of a range cannot be 0");
  Dim count;
  if (!stride || (is_float(start.dtype()) && !(contents_of(start) && contents_of(stop) && contents_of(step)))) {
    const auto real = [&](Value x) { return is_float(x.dtype()) ? x : cast(x, DType::f64); };
    count = count_of(cast(max(apply(Fn::ceil, {div(real(sub(stop, start)), real(step))}), 0), DType::i64));
  } else {
    const Shape length = sizes_of(cast(sub(stop, start), DType::i64));
    require(length.size() == 1, "the ends of a range must be scalars");
    count = ceil_div(*stride > 0 ? length.front() : -length.front(), static_cast<int64_t>(std::abs(*stride)));
  }
  return add(mul(iota(start.dtype(), {ingot::max(count, 0)}), reshape(step, {})), reshape(start, {}));
}

Values Builder::aligned(Values values, size_t own_axes) {
  size_t rank = 0;
  for (const Value& value : values) rank = std::max(rank, value.rank());
  Shape joint(rank - own_axes, 1);
  for (Value& value : values) {
    value = with_rank(value, rank);
    for (size_t axis = 0; axis < joint.size(); ++axis) joint[axis] = broadcast(joint[axis], value.shape()[axis]);
  }
  for (Value& value : values) {
    Shape shape = value.shape();
    for (size_t axis = 0; axis < joint.size(); ++axis) {
      if (shape[axis] != 1) shape[axis] = joint[axis];
    }
    value = broadcast_to(value, shape);
  }
  return values;
}

Value Builder::apply(Fn fn, const std::vector<Operand>& operands) {
  const auto typed = std::find_if(operands.rbegin(), operands.rend(), [](const Operand& x) { return bool(x.value); });
  Values values;
  for (const Operand& x : operands) values.push_back(x.value ? x.value : scalar(x.number, typed->value.dtype()));
  if (fn == Fn::select && values.back().dtype() == DType::string) {
    // Kernels compute which string goes where, and the host picks them.
    const auto flat = [&](Value x) { return reshape(x, {element_count(x.shape())}); };
    const auto places = [&](Value x) { return reshape(iota(DType::i64, flat(x).shape()), x.shape()); };
    const Value first_count = size_value(element_count(values[1].shape()), DType::i64);
    return gather(concat({flat(values[1]), flat(values[2])}, 0),
                  select(values[0], places(values[1]), add(places(values[2]), first_count)), 0);
  }
  return emit(Map{fn}, aligned(std::move(values), 0));
}

Value Builder::cast(Value x, DType to) { return x.dtype() == to ? x : emit(Cast{to}, {x}); }

Value Builder::reduce(Fn fn, Value x, const Ints& axes, bool keep_axes) {
  if (axes.empty()) return x;
  const Value result = emit(Reduce{fn, normalized_axes(axes, x.rank())}, {x});
  return keep_axes ? result : squeeze(result, axes);
}

Value Builder::mean(Value x, const Ints& axes, bool keep_axes) {
  if (axes.empty()) return x;
  // Narrow types can hold the mean but not the sum.
  const DType wide = is_float(x.dtype()) ? arithmetic_dtype(x.dtype()) : DType::i64;
  const Dim count = element_count(permuted(x.shape(), normalized_axes(axes, x.rank())));
  const Value result = cast(div(reduce(Fn::add, cast(x, wide), axes, true), size_value(count, wide)), x.dtype());
  return keep_axes ? result : squeeze(result, axes);
}

Value Builder::arg_reduce(Fn fn, Value x, int64_t axis, bool keep_axis, bool last) {
  const Dim size = x.shape()[normalized_axis(axis, x.rank())];
  checks.non_negative(size - 1, "an axis of size {} has no least or greatest element", {size});
  const Value is_best = max(equal(x, reduce(fn, x, {axis}, true)), not_equal(x, x));
  const Value places = select(is_best, iota(DType::i32, x.shape(), axis), last ? 0 : max_extent);
  return cast(reduce(last ? Fn::max : Fn::min, places, {axis}, keep_axis), DType::i64);
}

Value Builder::softmax(Value x, int64_t axis) { return emit(Softmax{normalized_axis(axis, x.rank())}, {x}); }

Value Builder::log_softmax(Value x, int64_t axis) {
  const Value shifted = sub(x, reduce(Fn::max, x, {axis}, true));
  // The peak's own term of 1 stays out of the sum, where it would round a confident answer's small loss to zero.
  const Value is_peak = equal(shifted, 0);
  const Value rest = reduce(Fn::add, select(is_peak, 0, apply(Fn::exp, {shifted})), {axis}, true);
  const Value ties = sub(reduce(Fn::add, cast(is_peak, x.dtype()), {axis}, true), 1);
  return sub(shifted, apply(Fn::log1p, {add(rest, ties)}));
}

Value Builder::matmul(Value a, Value b) {
  require(a.rank() > 0 && b.rank() > 0, "a scalar cannot be part of a matrix product");
  if (b.rank() == 1) return squeeze(matmul(a, unsqueeze(b, {1})), {-1});
  if (a.rank() == 1) return squeeze(matmul(unsqueeze(a, {0}), b), {-2});
  return emit(MatMul{}, aligned({a, b}, 2));
}

}  // namespace ingot
