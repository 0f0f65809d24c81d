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
    scale,  ///< A product with a number, or a quotient by one.
    weigh,  ///< A product with something that is the same for all keys, such as a temperature for each head.
    bias,   ///< A sum or a difference.
    mask,   ///< A select between the scores and a very low number.
    floor,  ///< The greater of the scores and a very low number.
    softmax,
    round,  ///< To a half type and back.
    guard,  ///< Zeros for NaN.
  };

  Kind kind;
  Value value;
  ScoreAxes axes;
  size_t operand = 0;  ///< Which of its operands holds the scores.
};

/// A bias at least this low swallows any score that it is added to.
constexpr double swallowing_bias = -1e30;

/// The links, from the product on, if `weights` is a softmax over the keys that nothing else reads. Otherwise none.
std::vector<ScoreLink> trace_scores(const Match& m, Value weights, ScoreAxes axes);

}  // namespace ingot
