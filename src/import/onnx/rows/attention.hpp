// What the standard's attention ops share with ONNX Runtime's. Heads are laid out as [batch, sequence, heads, size].
#pragma once

#include "import/onnx/node.hpp"
#include "ops/expr.hpp"

namespace ingot::onnx {

/// From [batch, sequence, heads * size], or from [batch, heads, sequence, size], for which `heads` is not needed.
Value as_heads(Builder& b, Value x, int64_t heads);
/// To [batch, sequence, heads * size].
Value merged_heads(Builder& b, Value x);
/// To or from [batch, heads, sequence, size], the layout of a cache.
Value swap_heads(Builder& b, Value x);

/// An additive mask, which broadcasts to [batch, heads, queries, keys].
class Bias {
 public:
  Bias(Builder& b, DType dtype) : b_(&b), dtype_(dtype) {}
  /// Null adds nothing.
  void add(Value term);
  /// Adds `penalty` wherever `allowed` is false.
  void allow(const Expr& allowed, double penalty = -std::numeric_limits<double>::infinity());
  /// Null if nothing was added.
  Value value() const { return sum_; }

 private:
  Builder* b_;
  DType dtype_;
  Value sum_;
};

/// int64 numbers that broadcast along the last two axes of the scores.
Expr query_numbers(Builder& b, Value q);
Expr key_numbers(Builder& b, Value k);

struct Scoring {
  std::optional<double> scale = {};  ///< By default, 1 / sqrt(size).
  double cap = 0;                    ///< If positive, a score becomes cap * tanh(score / cap) before the bias is added.
  Value bias = {};
  Value sink = {};  ///< For each head, the score of one more key, whose value is zero.
};

/// All but the result are [batch, heads, queries, keys]. Those that nothing reads cost nothing.
struct Attended {
  Value result;
  Value products;
  Value capped;
  Value scores;
  Value weights;
};

/// A query whose keys are all masked gives zeros.
Attended attend(Builder& b, Value q, Value k, Value v, const Scoring& scoring);

/// Turns the leading pairs of each head. `cos` and `sin` are [batch or 1, sequence, pairs].
Value rotated(Builder& b, Value x, Value cos, Value sin, bool interleaved);

/// Input 0 of a RotaryEmbedding node after its turn.
Value rotary_embedding(Builder& b, OnnxNode& n, Value cos, Value sin, int64_t heads);

}  // namespace ingot::onnx
