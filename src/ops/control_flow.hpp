// Branches and loops, written as functions that add nodes through the same Builder. They may read any value made
// before. A function may be called several times, or never, and the values it makes are valid only until it returns.
#pragma once

#include "ops/builder.hpp"

namespace ingot {

/// A constant condition leaves only its branch. Results may differ in size between the branches, but not in rank.
Values if_else(Builder& b, Value condition, const std::function<Values()>& then_branch,
               const std::function<Values()>& else_branch);

/// The second half of `if_else`, for a caller that has filled both graphs through Builder::inside.
Values join_branches(Builder& b, Value condition, Graph& first, Graph& second);

/// Passes the state through `body` while `condition` of it is true. Sizes may change from turn to turn, but not ranks.
/// State that `body` returns as it got it is not carried, so constants stay constants. A short loop whose count is
/// constant is unrolled.
Values while_loop(Builder& b, const Values& initial, const std::function<Value(const Values&)>& condition,
                  const std::function<Values(const Values&)>& body);

/// The two halves of `while_loop`, for a caller whose state is more than values. The first tries the loop out in a
/// graph that is thrown away, and the second never unrolls.
std::optional<size_t> turns_to_unroll(Builder& b, const std::function<Value()>& condition,
                                      const std::function<void()>& take_turn);
Values rolled_loop(Builder& b, const Values& initial, const std::function<Value(const Values&)>& condition,
                   const std::function<Values(const Values&)>& body);

}  // namespace ingot
