// The tactics of the ordering ops. Each is one list of kernels for all sizes, from which the sizes pick those to
// launch.
#pragma once

#include "backend/cuda/codegen/tactic.hpp"

namespace ingot::cuda {

Tactic ordering_tactic(const Problem& problem);

/// 1 where `a` exceeds `b`, else 0. As a factor of a kernel's blocks, it decides whether the kernel is launched.
inline Dim exceeds(const Dim& a, const Dim& b) { return min(max(a - b, 0), 1); }

/// A kernel that only calls a function template, whose first parameter is the number of threads.
struct TemplateCall {
  std::string_view header;
  std::string_view function;
  int64_t threads;
  std::string constants;      ///< The other template arguments.
  std::vector<size_t> slots;  ///< The function's arguments are these buffers,
  Shape sizes;                ///< then these sizes,
  std::string last = {};      ///< and then this, if it is not empty.
  Dim blocks;
};

class TacticWriter {
 public:
  explicit TacticWriter(const Problem& problem) : problem_(&problem) {}

  const Problem& problem() const { return *problem_; }
  /// Returns the slot.
  size_t add_scratch(DType dtype, const Dim& elements);
  Kernel write(const TemplateCall& call) const;
  /// Leaves out a kernel that no size launches.
  void add(Kernel kernel);
  void add(const TemplateCall& call) { add(write(call)); }

  Tactic finish() && { return std::move(tactic_); }

 private:
  const Problem* problem_;
  Tactic tactic_;
};

struct Ranking {
  size_t values;  ///< A slot of [rows, length].
  Dim rows;
  Dim length;
  Dim k;
  bool greatest;
  size_t places;  ///< A slot of int32 [rows, k].
};

/// Adds the kernels of a top-k. With no rows, none of them is launched.
void add_ranking(TacticWriter& out, const Ranking& ranking);

}  // namespace ingot::cuda
