#include "loop/writer.hpp"

#include <algorithm>

#include "ops/builder.hpp"
#include "ops/elementwise.hpp"
#include "ops/movement.hpp"
#include "ops/reduction.hpp"
#include "ops/reshape_groups.hpp"
#include "ops/sources.hpp"

namespace ingot::loop {
namespace {

using Kind = Instruction::Kind;

/// Along an axis whose size may turn out to be 1, the stride is 0 or 1.
Shape broadcast_index(Shape index, const Shape& from, const Shape& to, bool may_differ) {
  for (size_t axis = 0; axis < index.size(); ++axis) {
    if (from[axis] == 1) index[axis] = 0;
    if (may_differ && from[axis] != to[axis]) index[axis] = index[axis] * min(from[axis] - 1, 1);
  }
  return index;
}

Shape reshape_index(std::span<const Dim> index, const Shape& from, const Shape& to) {
  Shape result;
  for (const ReshapeGroup& group : reshape_groups(from, to)) {
    const Shape part = unravel(ravel(index.first(group.to.size()), group.to), group.from);
    result.insert(result.end(), part.begin(), part.end());
    index = index.subspan(group.to.size());
  }
  return result;
}

}  // namespace

Axis make_axis(std::string name, const Dim& extent) {
  const int64_t count = extent.bounds().high;
  const int64_t last = count == std::numeric_limits<int64_t>::max() ? count : std::max<int64_t>(count - 1, 0);
  return {Dim::symbol(std::move(name), {0, last}), extent};
}

Dim ravel(std::span<const Dim> index, std::span<const Dim> shape) {
  Dim position = 0;
  for (size_t axis = 0; axis < shape.size(); ++axis) position = position * shape[axis] + index[axis];
  return position;
}

Shape unravel(Dim position, std::span<const Dim> shape) {
  Shape index(shape.size());
  for (size_t axis = shape.size(); axis-- > 0;) {
    const bool is_leading = element_count(shape.first(axis)) == 1;
    const Dim quotient = is_leading ? 0 : position / shape[axis];
    index[axis] = position - quotient * shape[axis];
    position = quotient;
  }
  return index;
}

Shape LoopWriter::add_axes_to(std::vector<Axis>& axes, const Shape& extents) {
  Shape variables;
  for (const Dim& extent : extents) {
    variables.push_back(axes.emplace_back(make_axis(format("_i{}", variable_count_++), extent)).variable);
  }
  return variables;
}

Shape LoopWriter::begin_phase(const Shape& extents) {
  read_in_phase_.clear();
  return add_axes_to(loop_.phases.emplace_back().axes, extents);
}

Id LoopWriter::emit(Instruction instruction) {
  const auto depend_on_lookup = [&](const Atom& symbol) {
    const auto found = lookups_.find(symbol.text);
    if (found != lookups_.end() && std::ranges::count(instruction.operands, found->second) == 0) {
      instruction.operands.push_back(found->second);
    }
  };
  instruction.position.for_each_symbol(depend_on_lookup);
  for (const Dim& guard : instruction.guards) guard.for_each_symbol(depend_on_lookup);
  loop_.code.push_back(std::move(instruction));
  return loop_.phases.back().code.emplace_back(loop_.code.size() - 1);
}

Id LoopWriter::literal(const Tensor& scalar) {
  const DType dtype = arithmetic_dtype(scalar.dtype());
  return emit({.kind = Kind::literal, .dtype = dtype, .literal = scalar.cast(dtype).reshaped({})});
}

Id LoopWriter::index_value(const Dim& position, DType dtype) {
  const Id wide = emit({.kind = Kind::index, .dtype = arithmetic_dtype(dtype), .position = position});
  return is_half(dtype) ? emit({.kind = Kind::cast, .dtype = DType::f32, .operands = {wide}, .rounded_to = dtype})
                        : wide;
}

Id LoopWriter::apply(Fn fn, std::vector<Id> operands) {
  const DType dtype = info_of(fn).is_predicate ? DType::boolean : loop_.code[operands.back()].dtype;
  return emit({.kind = Kind::apply, .dtype = dtype, .operands = std::move(operands), .fn = fn});
}

Id LoopWriter::reduce(Fn fn, Id element) {
  const DType dtype = loop_.code[element].dtype;
  return emit(
      {.kind = Kind::reduce, .dtype = dtype, .operands = {element}, .fn = fn, .literal = identity_of(fn, dtype)});
}

Id LoopWriter::read(Value value, const Place& place) {
  if (value == anchor_.first) return anchor_.second;
  const auto key = std::pair(value, format("{}{}", place.index, place.guards));
  if (!read_in_phase_.contains(key)) read_in_phase_.emplace(key, compute(value, place));
  return read_in_phase_.at(key);
}

Id LoopWriter::read_or(Value value, Place place, Shape guards, Id fallback) {
  std::erase_if(guards, provably_non_negative);
  place.guards.insert(place.guards.end(), guards.begin(), guards.end());
  const Id element = read(value, place);
  const Instruction& other = loop_.code[fallback];
  const bool is_zero =
      other.kind == Kind::literal && other.literal.bytes().find_first_not_of('\0') == std::string_view::npos;
  if (guards.empty() || (is_zero && loop_.code[element].kind == Kind::load)) return element;
  return apply(Fn::select,
               {emit({.kind = Kind::inside, .dtype = DType::boolean, .guards = guards}), element, fallback});
}

Id LoopWriter::compute(Value value, const Place& place) {
  const DType dtype = arithmetic_dtype(value.dtype());
  if (value.made_by<Parameter>()) {
    const auto buffer = static_cast<size_t>(std::ranges::find(body_.parameters(), value) - body_.parameters().begin());
    return emit({.kind = Kind::load,
                 .dtype = dtype,
                 .position = ravel(place.index, value.shape()),
                 .guards = place.guards,
                 .buffer = buffer});
  }
  if (const Tensor* tensor = constant_of(value)) return literal(*tensor);
  if (const auto* iota = value.made_by<Iota>()) return index_value(place.index[iota->axis], value.dtype());
  if (value.made_by<Symbolic>()) return read_symbolic(value, place);
  if (value.made_by<Gather>()) return read_gathered(value, place);
  if (value.made_by<Cast>()) {
    return emit(
        {.kind = Kind::cast, .dtype = dtype, .operands = {read(value.operand(0), place)}, .rounded_to = value.dtype()});
  }
  if (const auto* map = value.made_by<Map>()) {
    std::vector<Id> operands;
    for (const Value& x : value.node->inputs) {
      operands.push_back(read(x, {broadcast_index(place.index, x.shape(), value.shape(), false), place.guards}));
    }
    return apply(map->fn, std::move(operands));
  }
  return read_moved(value, place);
}

Id LoopWriter::read_moved(Value value, const Place& place) {
  const Value x = value.operand(0);
  Place from = place;
  if (const auto* pad = value.made_by<Pad>()) {
    Shape guards;
    for (size_t axis = 0; axis < x.rank(); ++axis) {
      from.index[axis] = from.index[axis] - pad->before[axis];
      if (pad->before[axis] != 0) guards.push_back(from.index[axis]);
      if (pad->after[axis] != 0) guards.push_back(x.shape()[axis] - 1 - from.index[axis]);
    }
    return read_or(x, from, guards, read(value.operand(1), {}));
  }
  if (const auto* slice = value.made_by<Slice>()) {
    for (size_t axis = 0; axis < x.rank(); ++axis)
      from.index[axis] = slice->starts[axis] + from.index[axis] * slice->steps[axis];
  } else if (const auto* transpose = value.made_by<Transpose>()) {
    from.index = permuted(place.index, inverse_permutation(transpose->perm));
  } else if (value.made_by<Broadcast>()) {
    from.index = broadcast_index(place.index, x.shape(), value.shape(), true);
  } else {
    require(value.made_by<Reshape>() != nullptr, "{} cannot run inside a loop", value.node->op.name());
    from.index = reshape_index(place.index, x.shape(), value.shape());
  }
  return read(x, from);
}

Id LoopWriter::read_symbolic(Value value, const Place& place) {
  const Shape& elements = value.made_by<Symbolic>()->elements;
  const Dim position = ravel(place.index, value.shape());
  Id element = index_value(elements.front(), value.dtype());
  for (int64_t i = 1; i < std::ssize(elements); ++i) {
    const Id reached = emit({.kind = Kind::inside, .dtype = DType::boolean, .guards = {position - i}});
    element = apply(Fn::select, {reached, index_value(elements[i], value.dtype()), element});
  }
  return element;
}

Id LoopWriter::read_gathered(Value value, const Place& place) {
  const Value x = value.operand(0);
  const Value indices = value.operand(1);
  const int64_t axis = value.made_by<Gather>()->axis;
  const Dim& size = x.shape()[axis];
  Place from = place;
  const auto first = from.index.begin() + axis;
  const auto last = first + std::ssize(indices.shape());
  const Id index = read(indices, {{first, last}, place.guards});
  const Dim variable = make_axis(format("_i{}", variable_count_++), size).variable;
  const Id lookup = emit({.kind = Kind::lookup,
                          .dtype = DType::i64,
                          .operands = {index},
                          .position = size,
                          .guards = place.guards,
                          .variable = variable});
  lookups_.emplace(variable.text(), lookup);
  from.index.insert(from.index.erase(first, last), variable);
  // An empty axis has no element 0 to stand in for a bad index.
  if (!provably_non_negative(size - 1)) from.guards.push_back(size - 1);
  return read(x, from);
}

}  // namespace ingot::loop
