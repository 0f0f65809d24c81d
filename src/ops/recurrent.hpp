// Recurrent cells, and the loop that steps one through time.
#pragma once

#include "ops/expr.hpp"

namespace ingot {

using Exprs = std::vector<Expr>;
using Activation = std::function<Expr(const Expr&)>;

Expr sigmoid(const Expr& x);
Expr hyperbolic_tangent(const Expr& x);

/// `count` slices of one size along the last axis.
Exprs equal_parts(const Expr& x, int64_t count);

struct LstmGates {
  Expr input;
  Expr forget;
  Expr candidate;
  Expr output;
};

struct LstmOptions {
  Activation gate = sigmoid;
  Activation candidate = hyperbolic_tangent;
  Activation output = hyperbolic_tangent;
  Exprs peepholes = {};        ///< None, or the weights of the cell in the input, forget and output gates.
  bool couples_gates = false;  ///< The forget gate is one minus the input gate.
  double cell_limit = 0;       ///< If positive, the cell is clamped to it.
};

struct LstmStep {
  LstmGates gates;
  Expr cell;
  Expr squashed_cell;
  Expr hidden;
};

/// `sums` are the gates before their peepholes and activations.
LstmStep lstm_step(const LstmGates& sums, const Expr& cell_before, const LstmOptions& options = {});

struct GruStep {
  Expr reset;
  Expr update;
  Expr candidate;
  Expr hidden;
};

/// `candidate_sum` is given the reset gate, which some cells apply before their product and some after it.
GruStep gru_step(const Expr& reset_sum, const Expr& update_sum, const Activation& candidate_sum,
                 const Expr& hidden_before, const Activation& gate = sigmoid,
                 const Activation& candidate = hyperbolic_tangent);

struct Recurrence {
  Exprs initial;
  size_t recorded = 1;  ///< How many of the first parts of the state to record.
  /// Integers that broadcast against the state, or null. Past its length, a row keeps its state and records zeros.
  Value lengths = {};
  bool is_reversed = false;
};

struct Run {
  Exprs last;
  Exprs histories;  ///< [time, ...]
};

/// Steps through `x`, which is [time, batch, ...]. It should hold all that does not depend on the state, such as the
/// product of the input, which is far cheaper for all times at once.
Run recur(const Expr& x, const Recurrence& recurrence, const std::function<Exprs(const Expr& x, const Exprs&)>& step);

}  // namespace ingot
