#include "import/onnx/rows/attention.hpp"

#include <cmath>

#include "import/onnx/scope.hpp"
#include "import/onnx/table.hpp"
#include "import/onnx/tensors.hpp"
#include "ops/activations.hpp"
#include "ops/attention.hpp"
#include "ops/elementwise.hpp"

namespace ingot::onnx {
namespace {

/// [batch, heads, sequence, size], with a copy of each head for every query head that reads it.
Value for_query_heads(Builder& b, Value x, Value q) {
  x = swap_heads(b, b.cast(x, arithmetic_dtype(x.dtype())));
  const Dim& heads = q.shape()[2];
  if (x.shape()[1] == heads) return x;
  const Dim sharers = heads / max(x.shape()[1], 1);
  b.checks.equal(heads, sharers * x.shape()[1], "{} query heads cannot share keys evenly, as {} could");
  return b.gather(x, counting(b, DType::i32, heads) / size_expr(b, sharers, DType::i32), 1);
}

/// A factor that is known only at run time goes into `q`.
double fixed_scale(Builder& b, Value& q, std::optional<double> given) {
  const Dim size = q.shape().back();
  if (given || size.is_constant()) return given ? *given : 1 / std::sqrt(size.value());
  q = b.mul(q, b.cast(b.apply(Fn::rsqrt, {b.size_value(size, DType::f64)}), q.dtype()));
  return 1;
}

Expr products_of(Builder& b, Value q, Value k, double scale) {
  return Expr(b, b.matmul(for_query_heads(b, q, q), b.move_axis(for_query_heads(b, k, q), -1, -2))) * scale;
}

Value weighted_values(Builder& b, Value weights, Value v, Value q) {
  const Value values = for_query_heads(b, v, q);
  return swap_heads(b, b.cast(b.matmul(b.cast(weights, values.dtype()), values), q.dtype()));
}

Expr weights_of(const Expr& scores, Value sink) {
  Builder& b = scores.builder();
  if (!sink) return where(scores.reduced(Fn::max, {-1}) == -INFINITY, 0, Expr(b, b.softmax(scores, -1)));
  const Expr extra = Expr(b, along_axis(b, sink, 1, 4)).to(scores.dtype());
  const Expr peak = max(scores.reduced(Fn::max, {-1}), extra);
  const Expr powers = exp(scores - peak);
  return powers / (powers.reduced(Fn::add, {-1}) + exp(extra - peak));
}

/// A mask may leave off the last keys, which are then masked.
void add_mask(Builder& b, Bias& bias, Value mask, const Dim& keys) {
  mask = b.with_rank(mask, 4);
  const bool is_boolean = mask.dtype() == DType::boolean;
  if (!is_boolean && !is_float(mask.dtype())) mask = b.cast(mask, DType::f32);
  const Dim missing = keys - mask.shape().back();
  b.checks.non_negative(missing, "the mask covers {} keys, but there are {}", {mask.shape().back(), keys});
  Shape shape = mask.shape();
  shape.back() = keys;
  mask = b.reshape(b.pad(mask, Shape(4, 0), {0, 0, 0, missing}, is_boolean ? 0 : -INFINITY), shape);
  is_boolean ? bias.allow({b, mask}) : bias.add(mask);
}

/// The softmax is never narrower than float32, so only a wider one changes anything.
DType softmax_type(OnnxNode& n, DType given) {
  const bool is_double = n.integer("softmax_precision", 0) == code_of(DType::f64);
  return is_double ? DType::f64 : given;
}

Values standard_attention(Builder& b, OnnxNode& n) {
  const DType dtype = n.input(0).dtype();
  const Value q = as_heads(b, n.input(0), n.integer("q_num_heads", 0));
  Value k = as_heads(b, n.input(1), n.integer("kv_num_heads", 0));
  Value v = as_heads(b, n.input(2), n.integer("kv_num_heads", 0));
  Dim past = 0;
  if (n.optional_input(4)) {
    const Value past_keys = swap_heads(b, n.input(4));
    past = past_keys.shape()[1];
    k = b.concat({past_keys, k}, 1);
    v = b.concat({swap_heads(b, n.input(5)), v}, 1);
  }
  const DType inner = softmax_type(n, dtype);
  Bias bias(b, inner);
  if (const Value mask = n.optional_input(3)) add_mask(b, bias, mask, k.shape()[1]);
  Expr first_query = size_expr(b, past, DType::i64);
  if (const Value counts = n.optional_input(6)) {
    const Expr count(b, along_axis(b, counts, 0, 4));
    bias.allow(key_numbers(b, k) < count);
    first_query = count - size_expr(b, q.shape()[1], DType::i64);
  }
  if (n.flag("is_causal")) bias.allow(key_numbers(b, k) <= query_numbers(b, q) + first_query);
  const auto reach = [&](Name side) {
    const int64_t size = n.integer(side, -1);
    require(size >= -1, "{} is {}, and must be -1 or more", side, size);
    return static_cast<double>(std::min(size, max_extent));
  };
  const auto ahead = [&] { return key_numbers(b, k) - (query_numbers(b, q) + first_query); };
  if (const double left = reach("left_window_size"); left >= 0) bias.allow(ahead() >= -left);
  if (const double right = reach("right_window_size"); right >= 0) bias.allow(ahead() <= right);
  const Scoring scoring{.scale = n.optional_attr<float>("scale"), .cap = n.number("softcap", 0), .bias = bias.value()};
  const Attended all = attend(b, b.cast(q, inner), b.cast(k, inner), b.cast(v, inner), scoring);
  const Values stages = {all.products, all.capped, all.scores, all.weights};
  const int64_t stage = n.integer("qk_matmul_output_mode", 0);
  if (stage < 0 || stage >= std::ssize(stages)) OnnxNode::refuse(format("qk_matmul_output_mode = {}", stage));
  const Value y = b.cast(all.result, dtype);
  return {n.input(0).rank() == 3 ? merged_heads(b, y) : swap_heads(b, y), swap_heads(b, k), swap_heads(b, v),
          b.cast(stages[stage], dtype)};
}

Values flex_attention(Builder& b, OnnxNode& n) {
  Value q = swap_heads(b, n.input(0));
  const Value k = swap_heads(b, n.input(1));
  const double scale = fixed_scale(b, q, n.optional_attr<float>("scale"));
  const DType inner = dtype_from_code(n.integer("softmax_precision", code_of(arithmetic_dtype(q.dtype()))));
  const auto modified = [&](Name attribute, Value x) {
    const std::optional<Subgraph> graph = n.optional_attr<Subgraph>(attribute);
    if (!graph) return x;
    const Data results = n.scope().import_subgraph(**graph, {x});
    require(results.size() == 1, "its {} must give one result", attribute);
    return tensor_of(b, results.front());
  };
  const Value scores = modified("score_mod", products_of(b, q, k, scale).to(inner));
  return {swap_heads(b, weighted_values(b, modified("prob_mod", b.softmax(scores, -1)), swap_heads(b, n.input(2)), q))};
}

Values standard_rotary(Builder& b, OnnxNode& n) {
  const Value positions = n.optional_input(3);
  const auto table = [&](size_t index) { return positions ? b.gather(n.input(index), positions, 0) : n.input(index); };
  return {rotary_embedding(b, n, table(1), table(2), n.integer("num_heads", 0))};
}

constexpr auto rows = std::to_array<OnnxOp>({
    {"Attention", standard_attention},
    {"RotaryEmbedding", standard_rotary},
    {"ai.onnx.preview.FlexAttention", flex_attention},
});

}  // namespace

Value as_heads(Builder& b, Value x, int64_t heads) {
  if (x.rank() == 4) return swap_heads(b, x);
  require(x.rank() == 3 && heads > 0, "{} does not divide into {} heads", x.type(), heads);
  return b.reshape(x, {x.shape()[0], x.shape()[1], heads, x.shape()[2] / heads});
}

Value merged_heads(Builder& b, Value x) {
  return b.reshape(x, {x.shape()[0], x.shape()[1], x.shape()[2] * x.shape()[3]});
}

Value swap_heads(Builder& b, Value x) {
  require(x.rank() == 4, "{} does not have the 4 axes of attention heads", x.type());
  return b.transpose(x, {0, 2, 1, 3});
}

void Bias::add(Value term) {
  if (term) sum_ = sum_ ? b_->add(sum_, b_->cast(term, dtype_)) : b_->cast(term, dtype_);
}

void Bias::allow(const Expr& allowed, double penalty) { add(b_->select(allowed, b_->scalar(0, dtype_), penalty)); }

Expr query_numbers(Builder& b, Value q) { return counting(b, DType::i64, q.shape()[1], 1); }

Expr key_numbers(Builder& b, Value k) { return counting(b, DType::i64, k.shape()[1]); }

Attended attend(Builder& b, Value q, Value k, Value v, const Scoring& scoring) {
  const double scale = fixed_scale(b, q, scoring.scale);
  const Expr products = products_of(b, q, k, scale);
  const Expr capped = scoring.cap > 0 ? Expr(b, b.apply(Fn::tanh, {products / scoring.cap})) * scoring.cap : products;
  const Expr scores = scoring.bias ? capped + Expr(b, scoring.bias).to(capped.dtype()) : capped;
  const Expr weights = weights_of(scores, scoring.sink);
  const Value result =
      scoring.cap > 0 || scoring.sink
          ? weighted_values(b, weights, v, q)
          : attention(b, {.scale = scale, .zero_masked_rows = bool(scoring.bias)}, q, k, v, scoring.bias);
  return {result, products, capped, scores, weights};
}

Value rotated(Builder& b, Value x, Value cos, Value sin, bool interleaved) {
  require(cos.rank() == 3 && sin.rank() == 3, "the angles {} do not fit {}", cos.type(), x.type());
  const Dim pairs = cos.shape().back();
  const Values parts = b.split(x, -1, {2 * pairs, x.shape().back() - 2 * pairs});
  const int64_t pair_axis = interleaved ? 4 : 3;
  Shape paired = parts[0].shape();
  paired.back() = pairs;
  paired.insert(paired.begin() + pair_axis, 2);
  const Expr both = Expr(b, parts[0]).reshaped(paired);
  const auto table = [&](Value angles) { return Expr(b, b.unsqueeze(angles, {2, pair_axis})).to(x.dtype()); };
  const Expr signs(b, along_axis(b, counting(b, x.dtype(), 2) * 2 - 1, pair_axis, 5));
  const Expr turned = both * table(cos) + Expr(b, b.reverse(both, {pair_axis})) * (table(sin) * signs);
  const Value flat = turned.reshaped(parts[0].shape());
  return parts[1].shape().back() == 0 ? flat : b.reshape(b.concat({flat, parts[1]}, -1), x.shape());
}

Value rotary_embedding(Builder& b, OnnxNode& n, Value cos, Value sin, int64_t heads) {
  const Value given = n.input(0);
  const Value x = as_heads(b, given, heads);
  const int64_t turned = n.integer("rotary_embedding_dim", 0);
  const auto used = [&](Value table) { return b.narrow(table, -1, 0, (turned > 0 ? turned : x.shape().back()) / 2); };
  const Value y = rotated(b, x, used(cos), used(sin), n.flag("interleaved"));
  return given.rank() == 4 ? swap_heads(b, y) : b.reshape(y, given.shape());
}

OnnxOps attention_ops() { return rows; }

}  // namespace ingot::onnx
