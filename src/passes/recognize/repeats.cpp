#include "passes/recognize/repeats.hpp"

#include <algorithm>
#include <unordered_map>

#include "ops/movement.hpp"
#include "ops/reshape_groups.hpp"
#include "ops/sources.hpp"
#include "passes/recognize/patterns.hpp"

namespace ingot {
namespace {

constexpr int max_depth = 16;

bool is_one(const Dim& size) { return size == 1; }

bool counts_from_zero(Value x) {
  if (is_view(x)) return counts_from_zero(x.operand(0));
  return x.made_by<Iota>() && size_of(x.dtype()) >= 4;
}

bool repeats_along(const Tensor& x, size_t axis) {
  const size_t slice = element_count(std::span(x.shape()).subspan(axis + 1)) * size_of(x.dtype());
  const size_t block = slice * x.shape()[axis];
  for (std::string_view rest = x.bytes(); !rest.empty(); rest.remove_prefix(block)) {
    if (rest.substr(0, block - slice) != rest.substr(slice, block - slice)) return false;
  }
  return true;
}

class Shrinker {
 public:
  explicit Shrinker(Builder& b) : b_(&b) {}

  Value shrunk(Value x, int depth) {
    if (depth > max_depth || !is_numeric(x.dtype())) return x;
    if (!done_.contains(x)) done_.emplace(x, compute(x, depth + 1));
    return done_.at(x);
  }

 private:
  Value compute(Value x, int depth) {
    if (constant_of(x)) return shrunk_constant(x);
    if (x.made_by<Map>() || x.made_by<Cast>()) return shrunk_elementwise(x, depth);
    if (!is_view(x)) return x;
    const Value inner = shrunk(x.operand(0), depth);
    if (x.made_by<Broadcast>()) {
      Shape shape = x.shape();
      for (size_t axis = 0; axis < shape.size(); ++axis) {
        if (inner.shape()[axis] == 1) shape[axis] = 1;
      }
      return inner == x.operand(0) && shape == x.shape() ? x : b_->broadcast_to(inner, shape);
    }
    if (inner == x.operand(0)) return x;
    if (x.made_by<Reshape>()) return shrunk_reshape(x, inner);
    if (x.made_by<Transpose>()) return b_->emit(x.node->op, {inner});
    Slice slice = *x.made_by<Slice>();
    for (size_t axis = 0; axis < x.rank(); ++axis) {
      if (inner.shape()[axis] != 1) continue;
      slice.starts[axis] = 0;
      slice.sizes[axis] = 1;
    }
    return b_->emit(slice, {inner});
  }

  Value shrunk_constant(Value x) {
    for (int64_t axis = 0; axis < std::ssize(x.shape()); ++axis) {
      const Tensor& tensor = *constant_of(x);
      if (tensor.size() > 0 && repeats_along(tensor, axis)) x = b_->narrow(x, axis, 0, 1);
    }
    return x;
  }

  /// Axes that the reshape merges can only shrink together.
  Value shrunk_reshape(Value x, Value inner) {
    const Shape& whole = x.operand(0).shape();
    Shape from;
    Shape to;
    for (const ReshapeGroup& group : reshape_groups(whole, x.shape())) {
      const bool repeats =
          std::ranges::all_of(std::span(inner.shape()).subspan(from.size(), group.from.size()), is_one);
      if (repeats && element_count(group.from) != element_count(group.to)) return x;
      for (const Dim& size : group.from) from.push_back(repeats ? 1 : size);
      for (const Dim& size : group.to) to.push_back(repeats ? 1 : size);
    }
    return from == whole ? x : b_->reshape(b_->broadcast_to(inner, from), to);
  }

  Value shrunk_elementwise(Value x, int depth) {
    Values inputs;
    for (const Value& input : x.node->inputs) inputs.push_back(shrunk(input, depth));
    // A mask that hides no query is spelled 0 <= its place.
    if (applies(x, Fn::less_equal) && scalar_of(inputs[0]) == 0.0 && counts_from_zero(inputs[1])) {
      return b_->with_rank(b_->scalar(1, DType::boolean), x.rank());
    }
    for (size_t i = 0; applies(x, Fn::min) && x.dtype() == DType::boolean && i < 2; ++i) {
      if (scalar_of(inputs[i]) == 1.0) return inputs[1 - i];
    }
    return inputs == x.node->inputs ? x : b_->emit(x.node->op, inputs);
  }

  Builder* b_;
  std::unordered_map<Value, Value> done_;
};

}  // namespace

Value without_broadcasts(Builder& b, Value x) { return Shrinker(b).shrunk(x, 0); }

Value without_runs(Builder& b, Value x, int64_t axis) {
  if (!is_view(x) || x.made_by<Slice>() || !provably_non_negative(x.shape()[axis] - 2)) return {};
  const Value operand = x.operand(0);
  Shape shape = x.shape();
  if (const auto* transpose = x.made_by<Transpose>()) {
    const Value inner = without_runs(b, operand, transpose->perm[axis]);
    return inner ? b.transpose(inner, transpose->perm) : Value();
  }
  if (x.made_by<Broadcast>()) {
    const Value inner = operand.shape()[axis] == 1 ? operand : without_runs(b, operand, axis);
    if (inner) shape[axis] = inner.shape()[axis];
    return inner ? b.broadcast_to(inner, shape) : Value();
  }
  for (const ReshapeGroup& group : reshape_groups(operand.shape(), x.shape())) {
    const auto own = std::ranges::find_if_not(group.to, is_one);
    if (own == group.to.end() || &*own != &x.shape()[axis] || element_count(group.from) != *own) continue;
    const auto innermost = std::find_if_not(group.from.rbegin(), group.from.rend(), is_one);
    const int64_t inner_axis = &*innermost - operand.shape().data();
    const Value inner = without_runs(b, operand, inner_axis);
    if (inner) shape[axis] = *own / *innermost * inner.shape()[inner_axis];
    return inner ? b.reshape(inner, shape) : Value();
  }
  return {};
}

}  // namespace ingot
