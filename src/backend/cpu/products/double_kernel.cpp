// Matrix products in float64, which signal processing and classical models use.
#include <algorithm>

#include "backend/cpu/products/epilogue.hpp"
#include "backend/cpu/products/kernels.hpp"
#include "backend/cpu/products/vector.hpp"
#include "backend/cpu/threads.hpp"
#include "backend/cpu/tiles/simd.hpp"
#include "ops/matmul.hpp"
#include "passes/fuse.hpp"

namespace ingot::cpu {
namespace {

/// Dense matrices.
struct Doubles {
  const double* left;
  const double* right;
  double* result;
  int64_t rows;
  int64_t depth;
  int64_t columns;
};

template <int lanes, int rows, int vectors>
void multiply_tile(const Doubles& m, int64_t row, int64_t column) {
  using Vector = typename Unaligned<double, lanes>::Vector;
  Vector sums[rows * vectors] = {};
  for (int64_t k = 0; k < m.depth; ++k) {
    const Vector* right = reinterpret_cast<const Vector*>(m.right + k * m.columns + column);
#pragma GCC unroll 16
    for (int i = 0; i < rows * vectors; ++i) sums[i] += m.left[(row + i / vectors) * m.depth + k] * right[i % vectors];
  }
#pragma GCC unroll 16
  for (int i = 0; i < rows * vectors; ++i) {
    reinterpret_cast<Vector*>(m.result + (row + i / vectors) * m.columns + column)[i % vectors] = sums[i];
  }
}

/// The last tile along each axis overlaps the one before it.
template <int lanes, int rows, int vectors>
void multiply(const Doubles& m) {
  constexpr int64_t width = int64_t{lanes} * vectors;
  if constexpr (rows > 1) {
    if (m.rows < rows) return multiply<lanes, 1, vectors>(m);
  }
  if constexpr (width > 1) {
    if (m.columns < width) return multiply<(vectors > 1 ? lanes : 1), rows, 1>(m);
  }
  for (int64_t column = 0; column < m.columns; column += width) {
    for (int64_t row = 0; row < m.rows; row += rows) {
      multiply_tile<lanes, rows, vectors>(m, std::min(row, m.rows - rows), std::min(column, m.columns - width));
    }
  }
}

auto best_multiply() {
  if (processor().vectors == InstructionSet::avx512) return &Versions<&multiply<8, 8, 2>>::avx512;
  return &Versions<&multiply<4, 6, 2>>::avx2;
}

Launch plan(const Node& anchor, const std::vector<size_t>& inputs, const Bindings& bindings) {
  const Ints left = evaluate(anchor.inputs[0].shape(), bindings);
  const Ints right = evaluate(anchor.inputs[1].shape(), bindings);
  Ints parts = evaluate(anchor.result().shape(), bindings);
  const Doubles sizes{nullptr, nullptr, nullptr, parts[parts.size() - 2], left.back(), parts.back()};
  const int threads = threads_for(static_cast<double>(element_count(parts)) * static_cast<double>(sizes.depth) / 8);
  parts.resize(parts.size() - 2);
  std::vector<std::pair<int64_t, int64_t>> starts;
  const Ints left_strides = broadcast_strides(left);
  const Ints right_strides = broadcast_strides(right);
  for_each_index(
      parts, [&](const Ints& at) { starts.emplace_back(offset_of(at, left_strides), offset_of(at, right_strides)); });
  constexpr int64_t block_rows = 48;
  const int64_t blocks = divided_up(sizes.rows, block_rows);
  return {"product fp64", 0, [=, run = best_multiply()](const Operands& operands) {
            any_task(std::ssize(starts) * blocks, threads, [&](int64_t task, int /*thread*/) {
              const auto [item, block] = std::div(task, blocks);
              const int64_t row = sizes.rows * block / blocks;
              Doubles m = sizes;
              m.left = static_cast<const double*>(operands.inputs[inputs[0]]) + starts[item].first + row * m.depth;
              m.right = static_cast<const double*>(operands.inputs[inputs[1]]) + starts[item].second;
              m.result = static_cast<double*>(operands.output) + (item * sizes.rows + row) * m.columns;
              m.rows = sizes.rows * (block + 1) / blocks - row;
              run(m);
              return false;
            });
          }};
}

}  // namespace

Kernel double_kernel(const Step& step, const StepFormat& format) {
  const Node* anchor = anchor_of(*step.body);
  if (!anchor || !anchor->op.is<MatMul>() || anchor->result().dtype() != DType::f64) return {};
  const std::vector<size_t> inputs = operand_parameters(*step.body);
  if (!processor().runs_generated_code() || std::ranges::max(inputs) >= step.inputs.size()) return {};
  const auto epilogue = std::make_shared<const Epilogue>(step, format);
  return [=, body = step.body](const Bindings& bindings) {
    return epilogue->after(plan(*anchor, inputs, bindings), bindings);
  };
}

}  // namespace ingot::cpu
