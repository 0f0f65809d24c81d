#include "ops/attention.hpp"

#include <algorithm>

#include "ops/matmul.hpp"
#include "ops/movement.hpp"
#include "ops/reshape_groups.hpp"
#include "passes/recognize/patterns.hpp"
#include "passes/recognize/rules.hpp"
#include "passes/recognize/score_path.hpp"

namespace ingot {
namespace {

using Kind = ScoreLink::Kind;

Shape batch_of(const Shape& matrices) { return {matrices.begin(), matrices.end() - 2}; }
const Dim& rows_of(const Shape& matrices) { return matrices[matrices.size() - 2]; }

Shape matrices_of(Shape batch, const Dim& rows, const Dim& columns) {
  batch.insert(batch.end(), {rows, columns});
  return batch;
}

Value with_batch(Builder& b, Value x, const Shape& batch) {
  return b.reshape(x, matrices_of(batch, rows_of(x.shape()), x.shape().back()));
}

/// Repeats the matrices of `x` to fill a batch, and its rows to be as many as `rows`.
Value filling(Builder& b, Value x, const Shape& batch, const Dim& rows) {
  return b.broadcast_to(x, matrices_of(batch, rows, x.shape().back()));
}

/// Splits a batch of one axis into items and heads, as they were before the model merged them.
Shape split_batch(Value queries) {
  const Dim batch = queries.shape().front();
  int64_t axis = 0;
  Value x = queries;
  for (; x.made_by<Transpose>() || with_factor(x); x = x.made_by<Transpose>() ? x.operand(0) : with_factor(x)->value) {
    if (const auto* transpose = x.made_by<Transpose>()) axis = transpose->perm[axis];
  }
  if (x.made_by<Reshape>()) {
    for (const ReshapeGroup& group : reshape_groups(x.operand(0).shape(), x.shape())) {
      if (group.to.empty() || group.to.data() != &x.shape()[axis] || group.from.size() < 2) continue;
      const Dim items = group.from.front();
      if (items * (batch / items) == batch) return {items, batch / items};
    }
  }
  return axis == 0 ? Shape{batch, 1} : Shape{1, batch};
}

/// Follows a path of scores, and holds them as op.scale * q . k + bias.
/// q is [batch..., Sq, D], k is [batch..., Sk, D], and the bias is [batch..., Sq, Sk].
class Scores {
 public:
  Scores(Builder& b, const std::vector<ScoreLink>& path) : b_(&b) {
    const Value product = path.front().value;
    const ScoreAxes axes = path.front().axes;
    const Value rows = product.operand(0);
    const Value columns = b.move_axis(product.operand(1), -1, -2);
    q_ = axes.query < axes.key ? rows : columns;
    k_ = axes.query < axes.key ? columns : rows;
    if (q_.rank() == 3) items_and_heads_ = split_batch(q_);
    widen(in_order(path.front(), product.shape()));
    for (size_t i = 1; i < path.size(); ++i) follow(path[i], path[i - 1]);
  }

  /// The weights times `values`, which are [batch..., Sk, Dv], with this batch.
  Value attend(Value values, const Shape& batch) {
    widen(matrices_of(batch, rows_of(q_.shape()), rows_of(k_.shape())));
    values = filling(*b_, values, batch, rows_of(values.shape()));
    const Dim count = element_count(batch);
    Shape pair = items_and_heads_;
    if (element_count(pair) != count) pair = {count / pair.back(), pair.back()};
    if (element_count(pair) != count) pair = {count, 1};
    const Ints swap_heads = {0, 2, 1, 3};
    const auto operand = [&](Value x) { return b_->transpose(with_batch(*b_, x, pair), swap_heads); };
    const Value q = operand(q_);
    const Value k = operand(k_);
    const Value v = operand(values);
    const Value result = attention(*b_, op_, q, k, v, bias_ ? with_batch(*b_, bias_, pair) : Value());
    return with_batch(*b_, b_->transpose(result, swap_heads), batch);
  }

 private:
  static Shape in_order(const ScoreLink& link, const Shape& shape) {
    return permuted(shape, link.axes.order(shape.size()));
  }

  void widen(const Shape& scores) {
    if (Shape batch = batch_of(scores); batch.size() > 1) {
      while (batch.size() > 2 && batch.back() == 1) batch.pop_back();
      items_and_heads_ = {element_count(std::span(batch).first(batch.size() - 1)), batch.back()};
    }
    q_ = filling(*b_, q_, batch_of(scores), rows_of(scores));
    k_ = filling(*b_, k_, batch_of(scores), scores.back());
    if (bias_) bias_ = b_->broadcast_to(bias_, scores);
  }

  void move(const ScoreLink& link, const ScoreLink& previous) {
    if (link.value.made_by<Reshape>()) {
      const Shape scores = in_order(link, link.value.shape());
      q_ = b_->reshape(q_, matrices_of(batch_of(scores), rows_of(scores), q_.shape().back()));
      k_ = b_->reshape(k_, matrices_of(batch_of(scores), scores.back(), k_.shape().back()));
      if (bias_) bias_ = b_->reshape(bias_, scores);
    } else if (const auto* transpose = link.value.made_by<Transpose>()) {
      const size_t rank = link.value.rank();
      const Ints perm =
          permuted(inverse_permutation(previous.axes.order(rank)), permuted(transpose->perm, link.axes.order(rank)));
      for (Value* x : {&q_, &k_, &bias_}) {
        if (*x) *x = b_->transpose(*x, perm);
      }
    }
  }

  void follow(const ScoreLink& link, const ScoreLink& previous) {
    Builder& b = *b_;
    const Value x = link.value;
    const Value other = link.other ? b.transpose(link.other, link.axes.order(x.rank())) : Value();
    if (link.kind == Kind::move) move(link, previous);
    if (link.kind == Kind::weigh) q_ = b.apply(x.made_by<Map>()->fn, {q_, other});
    if (link.kind == Kind::floor && bias_) bias_ = b.max(bias_, link.number);
    if (link.kind == Kind::guard || link.kind == Kind::remask) op_.zero_masked_rows = true;
    if (link.kind == Kind::scale) {
      op_.scale *= link.number;
      if (bias_) bias_ = b.mul(bias_, link.number);
    } else if (link.kind == Kind::bias) {
      const Value term = applies(x, Fn::sub) ? b.apply(Fn::neg, {other}) : other;
      bias_ = bias_ ? b.add(bias_, term) : term;
    } else if (link.kind == Kind::mask) {
      op_.masks_select = true;
      const Value seen = bias_ ? bias_ : b.scalar(0, x.dtype());
      const Value flags = b.cast(other, DType::boolean);
      bias_ = link.hides_where_set ? b.select(flags, link.number, seen) : b.select(flags, seen, link.number);
    }
    widen(in_order(link, x.shape()));
  }

  Builder* b_;
  Attention op_;
  Value q_;
  Value k_;
  Value bias_;
  Shape items_and_heads_ = {1, 1};
};

}  // namespace

std::optional<Value> recognize_attention(Builder& b, const Match& m) {
  if (!m.op.is<MatMul>() || m.op.as<MatMul>()->widens || m.type.dtype != DType::f32) return std::nullopt;
  const int64_t rows = std::ssize(m.type.shape) - 2;
  for (const int64_t side : {0, 1}) {
    const Value values = m.inputs[1 - side];
    const auto path = trace_scores(m, m.inputs[side], {rows + side, rows + 1 - side});
    if (path.empty() || constant_of(values)) continue;
    b.checks.source = std::ranges::find(path, Kind::softmax, &ScoreLink::kind)->value.node->source;
    const auto upright = [&](Value x) { return side == 0 ? x : b.move_axis(x, -1, -2); };
    return upright(Scores(b, path).attend(upright(values), batch_of(m.type.shape)));
  }
  return std::nullopt;
}

}  // namespace ingot
