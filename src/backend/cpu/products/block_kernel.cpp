#include "backend/cpu/products/block_panels.hpp"
#include "backend/cpu/products/epilogue.hpp"
#include "backend/cpu/products/kernels.hpp"
#include "backend/cpu/products/microkernel.hpp"
#include "backend/cpu/stored_operand.hpp"
#include "backend/cpu/threads.hpp"
#include "ops/matmul.hpp"
#include "passes/fuse.hpp"

namespace ingot::cpu {
namespace {

/// Up to here each row reads the codes by itself. More rows share one expansion of them into floats.
constexpr int64_t most_lone_rows = 2;
constexpr int64_t most_task_rows = 192;
/// So many expanded rows of a panel stay in the first-level cache.
constexpr int64_t slab_depth = 128;

class BlockKernel {
 public:
  BlockKernel(const Step& step, const StepFormat& format, StoredOperand left, const BlockWeights& weights)
      : source_(step.source),
        left_(std::move(left)),
        depth_(weights.depth()),
        panels_(weights),
        slab_blocks_(divided_up(slab_depth, panels_.block_length())),
        kernels_(&Microkernels::of(Multiplier::f32, widest_tile())),
        epilogue_(step, format, [](const Formula& /*any*/) { return true; }) {
    for (int64_t row = 0; row < kernels_->height(); ++row) row_offsets_.push_back(row * depth_ * word_bytes);
  }

  Launch plan(const Bindings& bindings) const {
    const int64_t rows = element_count(evaluate(left_.shape, bindings)) / depth_;
    if (rows == 0) return {"empty", 0, [](const Operands& /*operands*/) {}};
    return epilogue_.plan(bindings, [&](const Finisher& finisher) { return launch(rows, finisher); });
  }

 private:
  Launch launch(int64_t rows, const Finisher& finisher) const {
    const int64_t width = panels_.width();
    const int64_t task_rows = even_share(rows, most_task_rows, kernels_->height());
    const int64_t tasks = divided_up(rows, task_rows) * panels_.count();
    const int threads = threads_for(static_cast<double>(rows * panels_.columns()) * static_cast<double>(depth_) / 24);
    const int64_t thread_floats = (task_rows + slab_blocks_ * panels_.block_length()) * width;
    return {"product of block weights", threads * thread_floats * sizeof(float), [=, this](const Operands& operands) {
              const bool overflows = any_task(tasks, threads, [&](int64_t task, int thread) {
                const auto [part, panel] = std::div(task, panels_.count());
                const int64_t first = part * task_rows;
                const int64_t count = std::min(task_rows, rows - first);
                float* sums = reinterpret_cast<float*>(operands.scratch) + thread * thread_floats;
                const float* x = static_cast<const float*>(operands.inputs[left_.input]) + first * depth_;
                if (rows <= most_lone_rows) {
                  for (int64_t row = 0; row < count; ++row)
                    panels_.multiply(panel, x + row * depth_, sums + row * width);
                } else {
                  multiply_expanded(panel, x, count, sums, sums + task_rows * width);
                }
                return finisher(operands, {sums, width * word_bytes}, first, count, panel * width,
                                std::min(width, panels_.columns() - panel * width));
              });
              if (overflows) throw half_overflow(source_);
            }};
  }

  void multiply_expanded(int64_t panel, const float* x, int64_t rows, float* sums, float* slab) const {
    const int64_t no_offset = 0;
    Tile tile{};
    tile.row_offsets = row_offsets_.data();
    tile.segment_offsets = &no_offset;
    tile.segments = 1;
    tile.ahead = tile.right = reinterpret_cast<const std::byte*>(slab);
    tile.initial_step = panels_.width() * word_bytes;
    for (int64_t block = 0; block < panels_.blocks(); block += slab_blocks_) {
      const int64_t blocks = std::min(slab_blocks_, panels_.blocks() - block);
      panels_.expand(panel, block, blocks, slab);
      tile.words = blocks * panels_.block_length();
      for (int64_t row = 0; row < rows; row += kernels_->height()) {
        tile.left = reinterpret_cast<const std::byte*>(x + row * depth_ + block * panels_.block_length());
        tile.sums = reinterpret_cast<std::byte*>(sums + row * panels_.width());
        tile.initial = block > 0 ? tile.sums : nullptr;
        (*kernels_)(tile, std::min(kernels_->height(), rows - row));
      }
    }
  }

  std::string source_;
  StoredOperand left_;
  int64_t depth_;
  BlockPanels panels_;
  int64_t slab_blocks_;
  const Microkernels* kernels_;
  Ints row_offsets_;
  Epilogue epilogue_;
};

}  // namespace

Kernel block_kernel(const Step& step, const StepFormat& format) {
  const Node* anchor = anchor_of(*step.body);
  const auto* weights = anchor && anchor->op.is<MatMul>() ? anchor->inputs[1].made_by<BlockWeights>() : nullptr;
  const std::optional<StoredOperand> left = weights ? stored_operand(*step.body, anchor->inputs[0]) : std::nullopt;
  if (!left) return {};
  const auto kernel = std::make_shared<const BlockKernel>(step, format, *left, *weights);
  return [kernel](const Bindings& bindings) { return kernel->plan(bindings); };
}

}  // namespace ingot::cpu
