#include "backend/cuda/codegen/gemm.hpp"

#include <algorithm>

#include "ops/window.hpp"
#include "passes/fuse.hpp"

namespace ingot::cuda {
namespace {

DType element_of(Value operand, const Problem& problem) {
  constexpr int first_with_float8 = 89;
  if (operand.dtype() == DType::f32) return element_for(problem.math);
  // float16 holds every float8 exactly. Hopper sums float8 in about 14 bits, which the precision fp32 does not allow.
  const bool avoids_float8 = problem.target.architecture < first_with_float8 || problem.math == Precision::fp32;
  return operand.dtype() == DType::f8e4m3 && avoids_float8 ? DType::f16 : operand.dtype();
}

/// The right operand as [batch, columns, depth].
Value as_matrices(Builder& b, const Gemm& gemm, Value right, const Ints& filter_ends) {
  Dim depth = gemm.sizes.depth;
  if (!gemm.anchor->op.is<Conv>()) {
    Shape shape = gemm.anchor->result().shape();
    shape[shape.size() - 2] = depth;
    right = b.move_axis(gemm.sizes.batch == 1 ? right : b.broadcast_to(right, shape), -1, -2);
  } else if (!filter_ends.empty()) {
    Shape after(right.rank(), 0);
    std::transform(filter_ends.rbegin(), filter_ends.rend(), right.shape().rbegin(), after.rbegin(), std::minus<Dim>());
    right = b.pad(right, Shape(right.rank(), 0), after, 0.0);
    depth = element_count(std::span(right.shape()).subspan(1));
  }
  return b.reshape(right, {gemm.sizes.batch, gemm.sizes.columns, depth});
}

Value packed(Builder& b, const Gemm& gemm, const RightLayout& layout, Value right) {
  right = as_matrices(b, gemm, right, layout.filter_ends);
  right = b.pad(right, {0, 0, 0}, {0, layout.columns - gemm.sizes.columns, layout.depth - right.shape()[2]}, 0.0);
  if (layout.meets_runs) {
    // Stored word 4w + q of each 64 bytes is word w of thread q's run.
    const int64_t word = 4 / gemm.element_bytes();
    right = b.transpose(b.reshape(right, {layout.columns * (layout.depth / (16 * word)), 4, 4, word}), {0, 2, 1, 3});
  }
  // Stored column 8j + 2q + e of each group is column 2j + e of thread q's run: see gemm_common.cuh.
  const Dim groups = gemm.sizes.batch * (layout.columns / (4 * gemm.run));
  return b.transpose(b.reshape(right, {groups, 4, gemm.run / 2, 2, layout.depth}), {0, 2, 1, 3, 4});
}

}  // namespace

Gemm::Gemm(Problem step, Bindings sizes_to_tune_for)
    : problem(std::move(step)),
      profile(std::move(sizes_to_tune_for)),
      anchor(anchor_of(*problem.body)),
      sizes(loop::gemm_sizes(*anchor)),
      element(element_of(anchor->inputs[1], problem)),
      left_element(element_of(anchor->inputs[0], problem)) {}

bool Gemm::is_pointwise() const {
  const Shape& input = anchor->inputs[0].shape();
  const auto* conv = anchor->op.as<Conv>();
  if (!conv) return element_count(input) == sizes.batch * sizes.rows * sizes.depth;
  const Window& window = conv->window;
  return conv->groups == 1 &&
         element_count(window.kernel) * element_count(window.strides) * element_count(conv->spacing) == 1 &&
         window.pads == Shape(window.rank(), 0) &&
         std::equal(window.output.begin(), window.output.end(), input.begin() + 1);
}

std::optional<size_t> Gemm::dense_left() const {
  const auto slot = input_slot(problem, anchor->inputs[0]);
  return slot && problem.slots[*slot].dtype == left_element ? slot : std::nullopt;
}

size_t add_right(Operands& operands, const Gemm& gemm, const RightLayout& layout) {
  return operands.arranged(gemm.anchor->inputs[1], gemm.element,
                           [&](Builder& b, Value right) { return packed(b, gemm, layout, right); });
}

void open_gemm_struct(SourceWriter& out, std::string_view name, const Gemm& gemm, int64_t tile_rows,
                      int64_t tile_columns, FetchRoom room) {
  open_struct(out, name);
  out.line("using Element = {};", type_name(gemm.element));
  out.line("using LeftElement = {};", type_name(gemm.left_element));
  write_constants(out, {{"kTileRows", tile_rows}, {"kTileColumns", tile_columns}, {"kBatched", gemm.sizes.batch != 1}});
  write_epilogue(out, gemm.problem, loop::lower_gemm_epilogue(*gemm.problem.body), gemm.run, room);
}

}  // namespace ingot::cuda
