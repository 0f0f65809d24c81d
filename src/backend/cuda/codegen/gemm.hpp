// What the two matrix kernels' generators share.
#pragma once

#include "backend/cuda/codegen/source_writer.hpp"
#include "loop/lower.hpp"

namespace ingot::cuda {

/// The right operand's columns are stored, reordered, in whole groups of this many.
constexpr int64_t group_columns = 32;
/// And its depth in whole slices of this many bytes.
constexpr int64_t slice_bytes = 64;

/// A step whose anchor is a convolution or product, seen as a batch of matrix products.
struct Gemm {
  Gemm(Problem step, Bindings sizes_to_tune_for);

  Problem problem;
  Bindings profile;
  const Node* anchor;
  loop::GemmSizes sizes;
  DType element;  ///< What the operands are multiplied as.

  bool math_is(Math math) const { return problem.math == math; }
  int64_t element_bytes() const { return static_cast<int64_t>(size_of(element)); }
  Dim padded_columns() const { return ceil_div(sizes.columns, group_columns) * group_columns; }
  Dim depth_slices() const { return ceil_div(sizes.depth * element_bytes(), slice_bytes); }
  Dim padded_depth() const { return depth_slices() * (slice_bytes / element_bytes()); }
  /// Rows a large power of two apart would all fall on the same few memory channels.
  Dim stored_slices() const { return depth_slices() + (depth_slices().divisible_by(128) ? 4 : 0); }
  Dim stored_depth() const { return stored_slices() * (slice_bytes / element_bytes()); }
  Dim tiles(int64_t rows, int64_t columns) const {
    return sizes.batch * ceil_div(sizes.rows, rows) * ceil_div(sizes.columns, columns);
  }
  /// At the sizes to tune for, and at least 1.
  int64_t typical(const Dim& size) const { return std::max<int64_t>(size.evaluate(profile), 1); }
};

/// Collects a tactic's extra buffers, and the kernels that fill them.
class GemmOperands {
 public:
  explicit GemmOperands(const Gemm& gemm) : gemm_(gemm), slots_(gemm.problem.slots) {}

  // Each returns a slot.
  /// The right operand as `element`[batch, padded columns, stored depth].
  size_t packed_right();
  /// The left operand as a dense tensor of `element`: the step's own input, or else a copy.
  size_t dense_left();
  size_t scratch(Type type);

  const std::vector<Slot>& slots() const { return slots_; }
  /// The tactic that runs `kernels` after those that fill the extras.
  Tactic finish(std::vector<Kernel> kernels) &&;

 private:
  size_t add_extra(Extra extra);
  size_t computed(const Graph& body);

  const Gemm& gemm_;
  std::vector<Slot> slots_;
  Tactic tactic_;
};

/// Whether `dense_left` needs no copy.
bool has_dense_left(const Gemm& gemm);

/// Opens the struct G and writes the members that gemm_common.cuh reads.
void open_gemm_struct(SourceWriter& out, const Gemm& gemm, int64_t tile_rows, int64_t tile_columns, int64_t split);
void write_size_function(SourceWriter& out, std::string_view name, const Dim& size);
void write_constants(SourceWriter& out, std::initializer_list<std::pair<std::string_view, int64_t>> constants);

std::vector<Candidate> portable_gemm_candidates(const Gemm& gemm);
/// None, unless the GPU is a Hopper and its copy engine can address the left operand.
std::vector<Candidate> hopper_gemm_candidates(const Gemm& gemm);

}  // namespace ingot::cuda
