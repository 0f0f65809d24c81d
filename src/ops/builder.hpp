#pragma once

#include <optional>

#include "ir/graph.hpp"
#include "ir/scalar.hpp"

namespace ingot {

/// A value, or a number that takes the element type of the values beside it.
struct Operand {
  Operand(Value given) : value(given) {}    // NOLINT(google-explicit-constructor)
  Operand(double given) : number(given) {}  // NOLINT(google-explicit-constructor)
  Value value;
  double number = 0;
};

/// A Python slice of one axis: negative ends count from the back, and ends past the axis are clamped.
struct AxisRange {
  int64_t axis = 0;
  std::optional<Dim> start = {};
  std::optional<Dim> stop = {};
  int64_t step = 1;
};

/// Tensors up to this many elements may carry symbolic contents.
constexpr int64_t max_symbolic_elements = 64;

enum class PadMode : std::uint8_t { reflect, symmetric, edge, wrap };

/// Adds nodes to a graph. NumPy broadcasting and negative axes live here, once, for both importers and all passes.
/// Whatever follows from constants and shapes alone is folded as it is added.
/// Windows, activations, norms and resizing are free functions over a Builder, in the headers beside this one.
class Builder {
 public:
  /// A pass rebuilds a graph whose checks are in place and whose symbols must all stay defined.
  enum class Role : std::uint8_t { importer, pass };
  explicit Builder(Graph& graph, Role role = Role::importer) : root_(&graph), graph_(&graph), role_(role) {}

  /// What must hold at run time, and the source given to new nodes.
  Checks checks;
  /// The checks on the model's input shapes. Those in regions, or on sizes that the data decides, have become nodes.
  std::vector<Check> finish_checks();

  /// A new symbol for an op's "defines".
  Dim fresh_size(int64_t limit = max_extent) { return Dim::symbol(format("${}", fresh_count_++), {0, limit}); }
  /// The elements of a small integer tensor as sizes. What shapes do not decide is read while the model runs, for which
  /// a GPU engine must wait.
  Shape sizes_of(Value x);
  /// The same for one number that cannot be negative.
  Dim count_of(Value x);

  /// Runs `fill` with new nodes going to `region`. They may read values from outside; control_flow.hpp closes over
  /// those. Constants always go to the outermost graph, so they outlive any region.
  void inside(Graph& region, const std::function<void()>& fill);

  Value parameter(Type type) { return graph_->add_parameter(std::move(type)); }
  /// Adds an op, or what it folds to.
  Values emit_all(const Op& op, const Values& inputs);
  Value emit(const Op& op, const Values& inputs) { return emit_all(op, inputs).front(); }

  // Sources
  Value constant(Tensor tensor);
  Value scalar(double number, DType dtype);
  /// A tensor of `shape` that holds these sizes.
  Value symbolic(DType dtype, Ints shape, Shape elements);
  Value size_value(const Dim& size, DType dtype) { return symbolic(dtype, {}, {size}); }
  Value shape_of(Value x, DType dtype) { return symbolic(dtype, {std::ssize(x.shape())}, x.shape()); }
  Value iota(DType dtype, Shape shape, int64_t axis = 0);
  /// start, start + step, ... up to but not including stop. All three are scalars.
  Value range(Value start, Value stop, Value step);

  // Elementwise. Of these, strings take only `select`.

  Value apply(Fn fn, const std::vector<Operand>& operands);
  Value cast(Value x, DType to);
  Value add(Operand a, Operand b) { return apply(Fn::add, {a, b}); }
  Value sub(Operand a, Operand b) { return apply(Fn::sub, {a, b}); }
  Value mul(Operand a, Operand b) { return apply(Fn::mul, {a, b}); }
  Value div(Operand a, Operand b) { return apply(Fn::div, {a, b}); }
  Value min(Operand a, Operand b) { return apply(Fn::min, {a, b}); }
  Value max(Operand a, Operand b) { return apply(Fn::max, {a, b}); }
  Value equal(Operand a, Operand b) { return apply(Fn::equal, {a, b}); }
  Value less(Operand a, Operand b) { return apply(Fn::less, {a, b}); }
  Value less_equal(Operand a, Operand b) { return apply(Fn::less_equal, {a, b}); }
  Value not_equal(Operand a, Operand b) { return apply(Fn::logical_not, {equal(a, b)}); }
  Value select(Value condition, Operand a, Operand b) { return apply(Fn::select, {condition, a, b}); }
  Value clamp(Value x, Operand low, Operand high) { return min(max(x, low), high); }

  // Movement
  /// At most one size may be -1, which takes what is left.
  Value reshape(Value x, Shape shape);
  Value transpose(Value x, Ints perm);
  /// Moves one axis, and keeps the order of the others.
  Value move_axis(Value x, int64_t from, int64_t to);
  /// Inserts axes of size 1, at these places in the result.
  Value unsqueeze(Value x, const Ints& axes);
  Value squeeze(Value x, const Ints& axes);
  /// Drops every axis of size 1. Symbolic sizes stay, with a check that they are not 1.
  Value squeeze_all(Value x);
  /// Adds leading axes of size 1.
  Value with_rank(Value x, size_t rank);
  Value broadcast_to(Value x, const Shape& shape);
  Value slice(Value x, const std::vector<AxisRange>& ranges);
  /// `size` elements from `start`, which must lie within the axis.
  Value narrow(Value x, int64_t axis, const Dim& start, const Dim& size);
  /// The sizes must add up to the axis.
  Values split(Value x, int64_t axis, const Shape& sizes);
  Value reverse(Value x, const Ints& axes);
  Value concat(const Values& parts, int64_t axis);
  Value stack(const Values& parts, int64_t axis);
  Value tile(Value x, const Shape& repeats);
  /// In both forms, a negative amount crops.
  Value pad(Value x, Shape before, Shape after, Operand fill);
  Value pad(Value x, Shape before, Shape after, PadMode mode);
  /// Indices lie in [0, size); `wrap_negative` first, for those that may count from the back.
  Value gather(Value x, Value indices, int64_t axis);
  Value wrap_negative(Value indices, const Dim& size);

  // Reductions. No axes means no reduction.
  Value reduce(Fn fn, Value x, const Ints& axes, bool keep_axes);
  Value mean(Value x, const Ints& axes, bool keep_axes);
  /// The int64 place of the least (Fn::min) or greatest (Fn::max) element: the first such, or the last.
  Value arg_reduce(Fn fn, Value x, int64_t axis, bool keep_axis, bool last = false);
  Value softmax(Value x, int64_t axis);
  Value log_softmax(Value x, int64_t axis);
  /// As numpy.matmul.
  Value matmul(Value a, Value b);

 private:
  /// Gives the values one rank, and makes their leading axes (all but `own_axes`) agree as Map needs them to.
  Values aligned(Values values, size_t own_axes);
  Value crop(Value x, Shape& before, Shape& after);

  Value read_sizes(Value x, bool may_be_negative);
  Value with_known_contents(Value x);
  Value with_short_sizes(Value x);
  void append_local_checks();
  std::optional<Values> evaluate_now(const Op& op, const Values& inputs, const Types& types);

  Graph* root_;
  Graph* graph_;
  Role role_;
  size_t fresh_count_ = 0;
  size_t global_checks_ = 0;  ///< How many of the pending checks are known to stay there.
  std::map<Value, Value> sizes_read_;
  std::map<std::string, Dim> sizes_named_;
};

/// `axis` as a number in [0, rank); a negative one counts from the back.
int64_t normalized_axis(int64_t axis, size_t rank);
/// The same for several, sorted, without repeats.
Ints normalized_axes(Ints axes, size_t rank);

/// The tensor, if `x` is a constant.
const Tensor* constant_of(Value x);
/// The number, if `x` is a constant with one element.
std::optional<double> scalar_of(Value x);
/// The elements, if `x` is small and they are whole numbers that follow from constants and shapes.
std::optional<Shape> contents_of(Value x);

/// These throw, naming `what`, if the value is only known at run time.
const Tensor& required_constant(Value x, std::string_view what);
Ints required_ints(Value x, std::string_view what);
Shape required_contents(Value x, std::string_view what);

}  // namespace ingot
