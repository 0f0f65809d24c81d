// What the generators of the matrix kernels share.
#pragma once

#include "backend/cuda/codegen/members.hpp"
#include "backend/cuda/codegen/operands.hpp"
#include "loop/lower.hpp"

namespace ingot::cuda {

/// The right operand's depth is stored in whole slices of this many bytes.
constexpr int64_t slice_bytes = 64;

inline Dim rounded_up(const Dim& size, int64_t step) { return ceil_div(size, step) * step; }

/// A size at the sizes to tune for, and at least 1.
inline int64_t typical(const Dim& size, const Bindings& profile) {
  return std::max<int64_t>(size.evaluate(profile), 1);
}

/// What tensor cores take for float32 operands that may be rounded to `math`.
constexpr DType element_for(Precision math) {
  return math == Precision::fp16 ? DType::f16 : math == Precision::bf16 ? DType::bf16 : DType::f32;
}

/// A step whose anchor is a convolution or product, seen as a batch of matrix products.
struct Gemm {
  Gemm(Problem step, Bindings sizes_to_tune_for);

  Problem problem;
  Bindings profile;
  const Node* anchor;
  loop::GemmSizes sizes;
  DType element;       ///< What the right operand is multiplied as.
  DType left_element;  ///< The same, or uint8.
  int64_t run = 8;     ///< The adjacent columns that a thread finishes together. Tiles hold whole groups of four runs.

  bool uses_tensor_cores() const { return element != DType::f32 || problem.math == Precision::tf32; }
  int64_t element_bytes() const { return static_cast<int64_t>(size_of(element)); }
  Dim padded_columns() const { return rounded_up(sizes.columns, 4 * run); }
  Dim depth_slices() const { return ceil_div(sizes.depth * element_bytes(), slice_bytes); }
  Dim padded_depth() const { return depth_slices() * (slice_bytes / element_bytes()); }
  /// Rows a large power of two apart would all fall on the same few memory channels.
  Dim stored_slices() const { return depth_slices() + (depth_slices().divisible_by(128) ? 4 : 0); }
  Dim stored_depth() const { return stored_slices() * (slice_bytes / element_bytes()); }
  Dim tiles(int64_t rows, int64_t columns) const {
    return sizes.batch * ceil_div(sizes.rows, rows) * ceil_div(sizes.columns, columns);
  }
  int64_t typical(const Dim& size) const { return cuda::typical(size, profile); }

  /// Whether each row of the left operand is the same row of a dense matrix.
  bool is_pointwise() const;
  bool has_constant_weights() const { return sizes.batch == 1 && is_constant_input(problem, anchor->inputs[1]); }
  /// The slot of the left operand, if it is stored as `left_element`.
  std::optional<size_t> dense_left() const;
};

/// How the right operand is stored: [batch, columns, depth], padded with zeros, with the columns in runs.
struct RightLayout {
  Dim columns;
  Dim depth;
  Ints filter_ends = {};  ///< What the last axes of a convolution's filter are padded to first.
  /// The left operand comes from the runs of an earlier product, so the depth is reordered as its columns were.
  bool meets_runs = false;
};

size_t add_right(Operands& operands, const Gemm& gemm, const RightLayout& layout);
inline size_t add_right(Operands& operands, const Gemm& gemm) {
  return add_right(operands, gemm, {gemm.padded_columns(), gemm.stored_depth()});
}

/// Opens a struct with the element types, the tile and the epilogue.
void open_gemm_struct(SourceWriter& out, std::string_view name, const Gemm& gemm, int64_t tile_rows,
                      int64_t tile_columns, FetchRoom room = {});

std::vector<Candidate> portable_gemm_candidates(const Gemm& gemm);
/// None, unless the GPU is a Hopper and its copy engine can address the left operand.
std::vector<Candidate> hopper_gemm_candidates(const Gemm& gemm);
/// None, unless it is a convolution over at most four channels.
std::vector<Candidate> stem_candidates(const Gemm& gemm);

}  // namespace ingot::cuda
