#pragma once

#include "ops/builder.hpp"

namespace ingot {

/// softmax(scale * q . k + bias) . v, for each item and head.
///
/// q is [B, Sq, H, D], k is [B, Sk, Hkv, D], v is [B, Sk, Hkv, Dv], and the result is [B, Sq, H, Dv]. Head h reads key
/// and value head h / (H / Hkv). The bias is optional, and is [B, H, Sq, Sk] with a literal 1 on any axis that repeats.
///
/// Masks are biases. The sum is rounded to float32, so a bias such as the lowest float swallows the product, and a row
/// of those weighs all keys alike. Without keys, the result is zero.
struct Attention {
  static constexpr std::string_view name = "attention";
  double scale = 1;
  /// A row whose softmax is NaN, as it is when every bias is -infinity, gives zeros.
  bool zero_masked_rows = false;
  /// A bias of `hiding_bias` or less takes the place of the product, as a select does, even if that is NaN.
  bool masks_select = false;
  static constexpr float hiding_bias = -1e24F;
  Fields fields() {
    return {{"scale", &scale}, {"zero_masked_rows", &zero_masked_rows}, {"masks_select", &masks_select}};
  }
  Type infer(const Inference& in) const;
  Tensor evaluate(const Evaluation& in) const;
};

/// `bias` may be null, and otherwise broadcasts to [B, H, Sq, Sk] as in NumPy.
Value attention(Builder& b, const Attention& op, Value q, Value k, Value v, Value bias = {});

/// The same value as two products and a softmax. `inputs` are the op's own.
Value expanded_attention(Builder& b, const Attention& op, const Values& inputs);

}  // namespace ingot
