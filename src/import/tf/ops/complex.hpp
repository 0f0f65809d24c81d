// Complex tensors exist only while a graph is translated: each is a pair of real values.
#pragma once

#include "import/tf/translator.hpp"
#include "ops/complex.hpp"

namespace ingot::tf {

/// Input `i`, which may also be real.
Complex complex_input(const TfNode& n, size_t i);
Outcome outcome_of(const Complex& z);
inline Outcome outcome_of(const Expr& x) { return {{Value(x)}}; }

/// A FlowOp row that runs `function` once every input has a value.
template <auto function>
Outcome on_values(Translator& t, TfNode& n) {
  if (const auto failed = t.failures.join(n.data())) return {.blocked = failed};
  return outcome_of(function(t.b, n));
}

/// Whether a node that has a real row takes or makes complex numbers. Then `translate_complex` stands in for the row.
bool involves_complex(const TfNode& n);
Outcome translate_complex(Translator& t, TfNode& n);

}  // namespace ingot::tf
