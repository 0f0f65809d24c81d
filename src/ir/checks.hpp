#pragma once

#include "ir/type.hpp"

namespace ingot {

/// A fact about sizes that could not be proved, and is tested when the sizes are known.
struct Check {
  Dim margin;         ///< The fact holds when this is not negative.
  std::string cause;  ///< What to say otherwise. Each "{}" takes the next of `values`.
  Shape values;
  std::string source;  ///< The user's node that needs it.

  /// Throws the error if the fact does not hold.
  void enforce(const Bindings& bindings) const;
};

/// Collects checks. A fact that is provably true is dropped, and one that is provably false throws at once.
class Checks {
 public:
  void non_negative(const Dim& margin, std::string_view cause, Shape values);
  /// `cause` takes `a` and `b`.
  void equal(const Dim& a, const Dim& b, std::string_view cause);

  std::string source;  ///< Given to the checks added from now on.
  std::vector<Check> pending;
};

}  // namespace ingot
