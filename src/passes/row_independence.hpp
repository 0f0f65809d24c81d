// Proves that a graph computes each row of its outputs from the same row of its inputs alone, whatever its place and
// however many rows there are. Calls can then be cut into slices, or joined into batches.
#pragma once

#include "ir/graph.hpp"

namespace ingot {

struct RowProof {
  /// The symbols that count rows, and lead the shapes of the inputs that hold them. The proof takes them to be equal
  /// and not 0. Every row sees all of the other inputs.
  Shape counts;
  std::string obstacle;  ///< Empty if it is proved. Otherwise why not, for people.
};

/// If it is proved, a call that succeeds would also succeed on each of its rows.
RowProof prove_rows_independent(const Graph& graph, std::span<const Check> checks = {});

}  // namespace ingot
