#pragma once

#include <map>

#include "ir/graph.hpp"
#include "loop/loop.hpp"

namespace ingot::loop {

Axis make_axis(std::string name, const Dim& extent);

/// An element of a tensor. If a guard is negative, the index may lie outside it, and the element goes unused.
struct Place {
  Shape index;
  Shape guards = {};
};

Dim ravel(std::span<const Dim> index, std::span<const Dim> shape);
Shape unravel(Dim position, std::span<const Dim> shape);

/// Writes a loop, turning the values of a Fused body into instructions as they are asked for.
class LoopWriter {
 public:
  explicit LoopWriter(const Graph& body) : body_(body) {}

  /// Both return the new variables.
  Shape add_axes(const Shape& extents) { return add_axes_to(loop_.axes, extents); }
  Shape begin_phase(const Shape& extents = {});

  /// The element of `value` at `place`. An anchor must have been given by `define`.
  Id read(Value value, const Place& place);
  /// The same, or `fallback` where one of `guards` is negative.
  Id read_or(Value value, Place place, Shape guards, Id fallback);
  /// Says what the anchor is at the place that this phase stores.
  void define(Value anchor, Id element) { anchor_ = {anchor, element}; }

  Id emit(Instruction instruction);
  Id literal(const Tensor& scalar);
  Id apply(Fn fn, std::vector<Id> operands);
  Id reduce(Fn fn, Id element);
  void store(Id element, const Dim& position) { loop_.phases.back().store = {element, position}; }

  Loop finish() && { return std::move(loop_); }

 private:
  Shape add_axes_to(std::vector<Axis>& axes, const Shape& extents);
  Id compute(Value value, const Place& place);
  Id read_moved(Value value, const Place& place);
  Id read_symbolic(Value value, const Place& place);
  Id read_gathered(Value value, const Place& place);
  Id index_value(const Dim& position, DType dtype);

  const Graph& body_;
  Loop loop_;
  size_t variable_count_ = 0;
  std::pair<Value, Id> anchor_;
  std::map<std::string, Id, std::less<>> lookups_;
  std::map<std::pair<Value, std::string>, Id> read_in_phase_;
};

}  // namespace ingot::loop
