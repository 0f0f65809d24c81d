// The attention ops that ONNX Runtime's optimizer and model builder write.
#include "import/onnx/rows/attention.hpp"
#include "import/onnx/rows/quantized.hpp"
#include "import/onnx/table.hpp"
#include "ops/activations.hpp"
#include "ops/coordinates.hpp"

namespace ingot::onnx {
namespace {

void refuse_flag(OnnxNode& n, Name name) {
  if (n.flag(name)) OnnxNode::refuse(format("{} = 1", name));
}

/// These ops write 0 for the default.
std::optional<double> scale_of(OnnxNode& n) {
  const float scale = n.number("scale", 0);
  return scale == 0 ? std::nullopt : std::optional(scale);
}

/// A vector holds each sample's count of keys, and then perhaps the first key of each. Any other mask holds flags.
Expr unmasked_keys(Builder& b, Value mask, Value q, Value k) {
  const Expr given = Expr(b, mask).to(DType::i64);
  require(mask.rank() >= 1 && mask.rank() <= 3, "the mask {} must have 1 to 3 axes", mask.type());
  if (mask.rank() > 1) return Expr(b, b.unsqueeze(given, mask.rank() == 2 ? Ints{1, 2} : Ints{1})) > 0;
  const Dim& batch = q.shape()[0];
  const Dim firsts = mask.shape()[0] - batch;
  b.checks.equal(firsts * (firsts - batch), 0, "the mask must have one or two numbers for each sample ({} is not {})");
  const Value both = b.pad(given, {0}, {batch - firsts}, 0);
  const auto half = [&](const Dim& start) { return Expr(b, along_axis(b, b.narrow(both, 0, start, batch), 0, 4)); };
  return key_numbers(b, k) < half(0) && key_numbers(b, k) >= half(batch);
}

/// `k` and `v` include the past.
Attended masked_attention(Builder& b, OnnxNode& n, const Values& qkv, const Dim& past, Value mask, Value addend) {
  const auto [q, k, v] = std::tuple(qkv[0], qkv[1], qkv[2]);
  const double penalty = n.number("mask_filter_value", -10000);
  Bias bias(b, q.dtype());
  bias.add(addend);
  if (mask) bias.allow(unmasked_keys(b, mask, q, k), penalty);
  if (n.flag("unidirectional")) {
    const Expr query = query_numbers(b, q);
    const Expr earlier = key_numbers(b, k) <= query + size_expr(b, past, DType::i64);
    // The last query sees every key, even if there are more keys than queries.
    const bool is_square = k.shape()[1] == past + q.shape()[1];
    bias.allow(is_square ? earlier : earlier || query == size_expr(b, q.shape()[1] - 1, DType::i64));
  }
  return attend(b, q, k, v, {.scale = scale_of(n), .bias = bias.value()});
}

/// `projected` holds queries, keys and values side by side. The cache is [2, batch, heads, sequence, size].
Values self_attention(Builder& b, OnnxNode& n, Value projected, Value mask, Value cache, Value addend) {
  refuse_flag(n, "do_rotary");
  refuse_flag(n, "past_present_share_buffer");
  n.waive("rotary_embedding_dim");
  require(projected.rank() == 3, "the input must have 3 axes");
  const Ints widths = n.ints("qkv_hidden_sizes");
  require(widths.empty() || widths.size() == 3, "the qkv_hidden_sizes {} are not three sizes", widths);
  Values qkv = b.split(projected, -1, widths.empty() ? Shape(3, projected.shape().back() / 3) : to_shape(widths));
  for (Value& part : qkv) part = as_heads(b, part, n.attr<int64_t>("num_heads"));
  const Dim fresh = qkv[1].shape()[1];
  for (int64_t i = 0; cache && i < 2; ++i) {
    qkv[i + 1] = b.concat({swap_heads(b, b.squeeze(b.narrow(cache, 0, i, 1), {0})), qkv[i + 1]}, 1);
  }
  const Value y = merged_heads(b, masked_attention(b, n, qkv, qkv[1].shape()[1] - fresh, mask, addend).result);
  if (!n.gives(1)) return {y};
  return {y, b.stack({swap_heads(b, qkv[1]), swap_heads(b, qkv[2])}, 0)};
}

Values projected_attention(Builder& b, OnnxNode& n) {
  Value projected = b.matmul(n.input(0), n.input(1));
  if (const Value bias = n.optional_input(2)) projected = b.add(projected, bias);
  return self_attention(b, n, projected, n.optional_input(3), n.optional_input(4), n.optional_input(5));
}

Values quantized_attention(Builder& b, OnnxNode& n) {
  const Value sums = widening_matmul(b, {n.input(0), for_rows(b, n.optional_input(6))},
                                     {n.input(1), for_columns(b, n.optional_input(7))});
  const Value bias = n.input(2);
  const Value projected = b.add(b.cast(scaled_sums(b, sums, n.input(3), n.input(4)), bias.dtype()), bias);
  return self_attention(b, n, projected, n.optional_input(5), n.optional_input(8), {});
}

/// Queries, keys and values, of which all three or the last two may be packed along the fourth of five axes.
Values unpacked_heads(Builder& b, OnnxNode& n) {
  Values qkv;
  for (size_t index = 0; qkv.size() < 3; ++index) {
    const Value x = n.input(index);
    if (x.rank() != 5) {
      qkv.push_back(as_heads(b, x, n.attr<int64_t>("num_heads")));
      continue;
    }
    for (const Value part : b.split(x, 3, Shape(3 - qkv.size(), 1))) qkv.push_back(b.squeeze(part, {3}));
  }
  return qkv;
}

Values multi_head_attention(Builder& b, OnnxNode& n) {
  Values qkv = unpacked_heads(b, n);
  if (const Value bias = n.optional_input(3)) {
    // Keys and values that come as a cache have their bias already.
    const size_t biased = n.optional_input(1) && n.input(1).rank() == 4 ? 1 : 3;
    Dim start = 0;
    for (Value& part : std::span(qkv).first(biased)) {
      const Shape head = {part.shape()[2], part.shape()[3]};
      part = b.add(part, b.reshape(b.narrow(bias, 0, start, element_count(head)), head));
      start = start + element_count(head);
    }
  }
  const Dim fresh = qkv[1].shape()[1];
  for (size_t i = 1; n.optional_input(6) && i < 3; ++i) qkv[i] = b.concat({swap_heads(b, n.input(5 + i)), qkv[i]}, 1);
  const Attended all = masked_attention(b, n, qkv, qkv[1].shape()[1] - fresh, n.optional_input(4), n.optional_input(5));
  return {merged_heads(b, all.result), swap_heads(b, qkv[1]), swap_heads(b, qkv[2]),
          b.cast(all.scores, qkv[0].dtype())};
}

/// [batch, length, heads, size]: each sample's first `past` cached positions, then `fresh`, then zeros.
Value extended_cache(Builder& b, Value cache, Value fresh, const Expr& past, const Dim& length) {
  const Value old = cache ? swap_heads(b, cache) : b.narrow(fresh, 1, 0, 0);
  const Value all = b.pad(b.concat({old, fresh}, 1), Shape(4, 0), {0, 1, 0, 0}, 0);
  const auto count = [&](Value x) { return size_expr(b, x.shape()[1], DType::i64); };
  const Expr place = counting(b, DType::i64, length);
  const Expr start = past.reshaped({past.shape()[0], 1});
  const Expr source = where(place < start, place, count(old) + min(place - start, count(fresh)));
  return gather_at_coordinates(b, all, {counting(b, DType::i64, fresh.shape()[0], 1), source});
}

Values grouped_heads(Builder& b, OnnxNode& n) {
  const auto heads = n.attr<int64_t>("num_heads");
  const auto shared = n.attr<int64_t>("kv_num_heads");
  if (!n.optional_input(1)) return b.split(as_heads(b, n.input(0), heads + 2 * shared), 2, {heads, shared, shared});
  return {as_heads(b, n.input(0), heads), as_heads(b, n.input(1), shared), as_heads(b, n.input(2), shared)};
}

Values group_query_attention(Builder& b, OnnxNode& n) {
  Values qkv = grouped_heads(b, n);
  const Dim queries = qkv[0].shape()[1];
  const Dim total = b.count_of(n.input(6));
  const Expr lengths = Expr(b, along_axis(b, n.input(5), 0, 4)).to(DType::i64) + 1;
  // The first prompt starts at 0, and may be padded on the right.
  const Expr is_first = size_expr(b, total, DType::i64) == size_expr(b, queries, DType::i64);
  const Expr past = where(is_first, 0, lengths - size_expr(b, queries, DType::i64));
  const Expr position = past + query_numbers(b, qkv[0]);
  const bool interleaved = n.flag("rotary_interleaved");
  const Value given_positions = n.optional_input(9);
  // Exporters pass the tables even where nothing turns.
  const Value cos = n.flag("do_rotary") ? n.input(7) : n.optional_input(7);
  const Value sin = n.flag("do_rotary") ? n.input(8) : n.optional_input(8);
  for (size_t i = 0; n.flag("do_rotary") && i < 2; ++i) {
    const Value places = given_positions ? given_positions : b.squeeze(position, {1, 3});
    qkv[i] = rotated(b, qkv[i], b.gather(cos, places, 0), b.gather(sin, places, 0), interleaved);
  }
  const Dim length = n.optional_input(3) ? max(swap_heads(b, n.input(3)).shape()[1], total) : total;
  const Value k = extended_cache(b, n.optional_input(3), qkv[1], past, length);
  const Value v = extended_cache(b, n.optional_input(4), qkv[2], past, length);

  const Expr key = counting(b, DType::i64, total);
  Bias bias(b, qkv[0].dtype());
  if (const Value addend = n.optional_input(10)) bias.add(b.narrow(addend, -1, 0, total));
  bias.allow(n.flag("causal", true) ? key <= position && key < lengths : key < lengths);
  if (const int64_t window = n.integer("local_window_size", -1); window >= 0) {
    bias.allow(position - key < size_expr(b, window, DType::i64));
  }
  Scoring scoring{
      .scale = scale_of(n), .cap = n.number("softcap", 0), .bias = bias.value(), .sink = n.optional_input(11)};
  if (n.integer("smooth_softmax", 0) == 1 && !scoring.sink) scoring.sink = b.scalar(0, DType::f32);
  refuse_flag(n, "qk_output");
  for (const Name name : {"k_quant_type", "v_quant_type"}) n.choice<bool>(name, {{"NONE", true}});
  const Value y = attend(b, qkv[0], b.narrow(k, 1, 0, total), b.narrow(v, 1, 0, total), scoring).result;
  return {merged_heads(b, y), swap_heads(b, k), swap_heads(b, v)};
}

Values rotary(Builder& b, OnnxNode& n) {
  refuse_flag(n, "is_packed_batching");
  if (n.number("scale", 1) != 1) OnnxNode::refuse("a scale other than 1");
  const Value x = n.input(0);
  require(x.rank() >= 3 && n.input(2).rank() == 2, "the angles {} do not fit {}", n.input(2).type(), x.type());
  Value positions = n.input(1);
  // One number is where the positions start.
  if (positions.rank() < 2)
    positions = b.add(b.reshape(positions, {}), b.iota(DType::i64, {1, x.shape()[x.rank() - 2]}, 1));
  int64_t heads = n.integer("num_heads", 0);
  if (heads == 0 && x.rank() == 3) heads = (x.shape().back() / (2 * n.input(2).shape().back())).value();
  return {rotary_embedding(b, n, b.gather(n.input(2), positions, 0), b.gather(n.input(3), positions, 0), heads)};
}

constexpr auto rows = std::to_array<OnnxOp>({
    {"com.microsoft.Attention", projected_attention},
    {"com.microsoft.GroupQueryAttention", group_query_attention},
    {"com.microsoft.MultiHeadAttention", multi_head_attention},
    {"com.microsoft.QAttention", quantized_attention},
    {"com.microsoft.RotaryEmbedding", rotary},
});

}  // namespace

OnnxOps microsoft_attention_ops() { return rows; }

}  // namespace ingot::onnx
