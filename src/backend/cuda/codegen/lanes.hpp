// Prints a loop's instructions for several points at once. That is all the vectorising and unrolling there is:
// lanes that turn out to touch adjacent elements share one wide access, and lanes that compute the same share one name.
#pragma once

#include "backend/cuda/codegen/source_writer.hpp"
#include "loop/loop.hpp"

namespace ingot::cuda {

/// One point of a loop, as a thread sees it.
struct Lane {
  std::map<std::string, Dim, std::less<>> variables;  ///< The loop's variables, in terms of the kernel's.
  std::map<loop::Id, std::string> values;             ///< The results so far.
  std::string product = {};                           ///< What a `product` instruction reads.

  Dim resolve(const Dim& dim) const;
};
using Lanes = std::vector<Lane>;

/// Gives each lane `count` successors, in which `axis` is count * `variable` + 0, 1, ...
/// The kernel must define `variable`, unless that is the whole axis.
Lanes spread(const Lanes& lanes, const loop::Axis& axis, const std::string& variable, int64_t count);

/// The largest power of two, up to `limit`, that provably divides `extent`.
int64_t vector_width(const Dim& extent, int64_t limit);

std::string print_literal(const Tensor& scalar);

/// Prints every instruction of `code` but the reductions.
void print_code(SourceWriter& out, const loop::Loop& loop, std::span<const loop::Id> code, Lanes& lanes);

void print_store(SourceWriter& out, const loop::Loop& loop, const loop::Store& store, size_t slot, const Lanes& lanes);

}  // namespace ingot::cuda
