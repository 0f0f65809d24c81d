#include "ops/attention.hpp"

#include "ir/evaluate.hpp"
#include "ops/elementwise.hpp"
#include "ops/rules.hpp"

namespace ingot {
namespace {

const Ints heads_first = {0, 2, 1, 3};

Shape scores_shape(const Shape& q, const Shape& k) { return {q[0], q[2], q[1], k[1]}; }

}  // namespace

Type Attention::infer(const Inference& in) const {
  const Type& q = in[0];
  const Type& k = in[1];
  const Type& v = in[2];
  require(is_float(q.dtype) && q.rank() == 4 && in.inputs.size() <= 4, "attention is not defined on {}", q);
  for (const Type& operand : in.inputs) {
    require_same_dtype(q, operand);
    require_same_rank(q, operand);
  }
  in.checks.equal(q.shape[0], k.shape[0], "the queries have a batch of {} but the keys one of {}");
  in.checks.equal(q.shape[0], v.shape[0], "the queries have a batch of {} but the values one of {}");
  in.checks.equal(k.shape[1], v.shape[1], "there are {} keys but {} values");
  in.checks.equal(k.shape[2], v.shape[2], "the keys have {} heads but the values have {}");
  in.checks.equal(q.shape[3], k.shape[3], "a query has {} elements but a key has {}");
  if (q.shape[2] != k.shape[2]) {
    const Dim left_over = q.shape[2] - q.shape[2] / max(k.shape[2], 1) * k.shape[2];
    in.checks.non_negative(-left_over, "{} query heads cannot share {} key heads evenly", {q.shape[2], k.shape[2]});
  }
  const Shape scores = scores_shape(q.shape, k.shape);
  for (size_t axis = 0; in.inputs.size() > 3 && axis < scores.size(); ++axis) {
    if (in[3].shape[axis] != 1) in.checks.equal(in[3].shape[axis], scores[axis], "a mask of size {} does not fit {}");
  }
  return {q.dtype, {q.shape[0], q.shape[1], q.shape[2], v.shape[3]}};
}

Tensor Attention::evaluate(const Evaluation& in) const {
  Graph graph;
  Builder b(graph, Builder::Role::pass);
  Values inputs;
  for (const Tensor& input : in.inputs) inputs.push_back(b.parameter(input.type()));
  graph.outputs = {expanded_attention(b, *this, inputs)};
  return ingot::evaluate(graph, in.inputs, {}).front();
}

Value attention(Builder& b, const Attention& op, Value q, Value k, Value v, Value bias) {
  if (!bias) return b.emit(op, {q, k, v});
  require(q.rank() == 4 && k.rank() == 4, "attention is not defined on {} and {}", q.type(), k.type());
  bias = b.with_rank(bias, 4);
  Shape shape = scores_shape(q.shape(), k.shape());
  for (size_t axis = 0; axis < shape.size(); ++axis) {
    if (bias.shape()[axis] == 1) shape[axis] = 1;
  }
  return b.emit(op, {q, k, v, b.broadcast_to(bias, shape)});
}

Value expanded_attention(Builder& b, const Attention& op, const Values& inputs) {
  const auto wide = [&](size_t i) { return b.cast(inputs[i], arithmetic_dtype(inputs[i].dtype())); };
  const Shape& q = inputs[0].shape();
  const Shape& k = inputs[1].shape();
  const Shape scores_size = scores_shape(q, k);
  // The queries of the heads that share a key head are further rows of one product.
  const Dim rows = q[2] == k[2] ? q[1] : q[2] / max(k[2], 1) * q[1];
  const Value queries = b.reshape(b.transpose(wide(0), heads_first), {q[0], k[2], rows, q[3]});
  const Value keys = b.reshape(b.transpose(wide(1), {0, 2, 3, 1}), {q[0], k[2], q[3], k[1]});
  const Value values = b.reshape(b.transpose(wide(2), heads_first), {q[0], k[2], k[1], inputs[2].shape()[3]});
  Value scores = b.reshape(b.matmul(queries, keys), scores_size);
  if (op.scale != 1) scores = b.mul(scores, op.scale);
  if (inputs.size() > 3) {
    if (op.masks_select) scores = b.select(b.less_equal(wide(3), Attention::hiding_bias), 0, scores);
    scores = b.emit(Map{Fn::add}, {scores, wide(3)});
  }
  Value weights = b.softmax(b.reshape(scores, scores_size), -1);
  if (op.zero_masked_rows) weights = b.select(b.equal(weights, weights), weights, 0);
  const Value sums = b.matmul(b.reshape(weights, {q[0], k[2], rows, k[1]}), values);
  return b.cast(b.transpose(b.reshape(sums, {q[0], q[2], q[1], values.shape()[3]}), heads_first), inputs[0].dtype());
}

}  // namespace ingot
