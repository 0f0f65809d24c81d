#pragma once

#include "passes/rewrite.hpp"

namespace ingot {

/// Which axes of a tensor of attention scores count the queries and the keys. The others are its batch.
struct ScoreAxes {
  int64_t query;
  int64_t key;

  /// The batch axes in order, then the queries, then the keys.
  Ints order(size_t rank) const;
};

/// One value on the way from the product of queries and keys to the weights.
struct ScoreLink {
  enum class Kind : std::uint8_t {
    product,
    move,   ///< A reshape, transpose or broadcast.
    scale,  ///< A product with `number`.
    weigh,  ///< A product with `other`, or a quotient by it, which is the same for all keys.
    bias,   ///< A sum with `other`, or a difference.
    mask,   ///< The very low `number` wherever the flags in `other` hide a key.
    floor,  ///< The greater of the scores and the very low `number`.
    softmax,
    round,   ///< To a half type and back.
    guard,   ///< Zeros for NaN.
    remask,  ///< Zeros where the mask hid a key.
  };

  Kind kind;
  Value scores = {};  ///< The value of the link before.
  Value other = {};
  double number = 0;
  bool hides_where_set = false;
  Value value = {};
  ScoreAxes axes = {};
};

/// A bias at least this low swallows any score that it is added to.
constexpr double swallowing_bias = -1e30;

/// The links, from the product on, if `weights` is a softmax over the keys that nothing else reads. Otherwise none.
std::vector<ScoreLink> trace_scores(const Match& m, Value weights, ScoreAxes axes);

}  // namespace ingot
