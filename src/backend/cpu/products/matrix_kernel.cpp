#include "backend/cpu/memory.hpp"
#include "backend/cpu/processor.hpp"
#include "backend/cpu/products/kernels.hpp"
#include "backend/cpu/products/product.hpp"
#include "backend/cpu/products/winograd.hpp"
#include "backend/cpu/stored_operand.hpp"
#include "base/file.hpp"
#include "ops/matmul.hpp"
#include "passes/fuse.hpp"

namespace ingot::cpu {
namespace {

/// How the operands of a step reach the multiplier.
struct Arithmetic {
  Multiplier multiplier;
  Conversion left;
  Conversion right;
};

std::optional<Arithmetic> choose_arithmetic(const Node& anchor, DType left, DType right, Precision math) {
  const auto with = [&](Multiplier multiplier, DType left_factor, DType right_factor) {
    return Arithmetic{multiplier, {left, left_factor, math}, {right, right_factor, math}};
  };
  if (anchor.result().dtype() == DType::i32 && size_of(left) == 1) {
    math = Precision::fp32;
    return processor().has_vnni ? with(Multiplier::u8_by_i8, DType::u8, DType::i8)
                                : with(Multiplier::i16, DType::i16, DType::i16);
  }
  if (anchor.result().dtype() != DType::f32) return std::nullopt;
  if (left == DType::f8e4m3) math = Precision::bf16;  // Which holds every float8 number.
  return math == Precision::bf16 && processor().has_bf16 ? with(Multiplier::bf16, DType::bf16, DType::bf16)
                                                         : with(Multiplier::f32, DType::f32, DType::f32);
}

std::string_view name_of(Multiplier multiplier) {
  return std::array{"fp32", "bf16", "int8 vnni", "int8"}.at(static_cast<size_t>(multiplier));
}

Ints leading(const Ints& sizes) { return {sizes.begin(), sizes.end() - 2}; }

/// Whether so few columns are quicker with vectors along the depth, by a rough count of the cycles for each row.
bool suits_dot_products(const Node& anchor) {
  const loop::GemmSizes sizes = loop::gemm_sizes(anchor);
  const int64_t lanes = processor().lanes();
  const int64_t columns = sizes.columns.constant().value_or(lanes);
  const int64_t depth = sizes.depth.constant().value_or(0);
  if (columns < 1 || columns > lanes / 2 || depth < 1 || depth > max_extent / 64) return false;
  int64_t segment = depth;
  if (const auto* conv = anchor.op.as<Conv>(); conv && conv->window.rank() > 0) {
    const bool taps_are_adjacent = conv->groups == 1 && conv->window.dilations.back() == 1;
    segment = depth / element_count(conv->window.kernel) * (taps_are_adjacent ? conv->window.kernel.back() : 1);
  }
  const int64_t vectors = depth / segment * divided_up(segment, lanes);
  return vectors * (columns + 2) + 4 * columns < depth;
}

class MatrixKernel {
 public:
  MatrixKernel(const Step& step, const StepFormat& format, StoredOperand left, StoredOperand right,
               Arithmetic arithmetic, const Buffer& right_buffer)
      : step_(step),
        format_(format),
        anchor_(anchor_of(*step.body)),
        left_(std::move(left)),
        right_(std::move(right)),
        arithmetic_(std::move(arithmetic)),
        epilogue_(step, format, [](const Formula& /*any*/) { return true; }) {
    if (arithmetic_.multiplier == Multiplier::f32 && suits_dot_products(*anchor_)) {
      const loop::GemmSizes sizes = loop::gemm_sizes(*anchor_);
      dots_ = Microkernels::along_depth(static_cast<int>(sizes.columns.value()), static_cast<int>(sizes.depth.value()));
    }
    // Whichever a size may call for are generated now, and not in a call.
    for (int vectors = 1; vectors <= widest_tile(); ++vectors) Microkernels::of(arithmetic_.multiplier, vectors);
    if (right_buffer.kind != Buffer::Kind::constant || !is_static(right_.shape)) return;
    const Panels panels = right_panels({});
    packed_ = allocate(panels.bytes());
    if (panels.pack(right_buffer.constant.data(), packed_.get())) throw half_overflow(step.source);
    packed_ = shared_if_repeated(right_buffer.constant.data(), std::move(packed_), panels.bytes());
    uses_winograd_ = arithmetic_.multiplier == Multiplier::f32 && arithmetic_.left.changes_nothing() &&
                     format.winograd != WinogradUse::none;
    if (!uses_winograd_) generate_finishing(panels);
    if (uses_winograd_ && format.winograd == WinogradUse::kept_planes) planes_ = winograd_planes(panels, packed_.get());
    release_pages(right_buffer.constant.bytes(), right_buffer.constant.owner());
  }

  Launch plan(const Bindings& bindings) const {
    if (element_count(evaluate(left_.shape, bindings)) == 0 || element_count(evaluate(right_.shape, bindings)) == 0 ||
        element_count(evaluate(anchor_->result().shape(), bindings)) == 0) {
      return plan_interpreted(step_, format_, bindings);
    }
    return epilogue_.plan(bindings, [&](const Finisher& finisher) {
      return uses_winograd_ ? winograd_launch(bindings, finisher) : launch(product(bindings, finisher));
    });
  }

  std::optional<size_t> packed_input() const {
    const Value weights = step_.body->parameters()[right_.input];
    size_t readers = 0;
    for (const auto& node : step_.body->nodes()) readers += std::ranges::count(node->inputs, weights);
    return packed_ && readers == 1 ? std::optional(right_.input) : std::nullopt;
  }

 private:
  Panels right_panels(const Bindings& bindings) const {
    const Ints shape = evaluate(right_.shape, bindings);
    const Ints strides = evaluate(right_.strides, bindings);
    RightOperand operand;
    if (const auto* conv = anchor_->op.as<Conv>()) {
      operand = {{}, element_count(conv->window.kernel), shape.back(), shape[0] / conv->groups, true, strides[0]};
      for (int64_t group = 0; group < conv->groups; ++group) {
        operand.starts.push_back(group * operand.columns * strides[0]);
      }
    } else {
      const size_t depth = shape.size() - 2;
      const bool is_transposed = right_.strides.back() != 1;
      operand = {{}, 1, shape[depth], shape.back(), is_transposed, is_transposed ? strides.back() : strides[depth]};
      for_each_index(leading(shape),
                     [&](const Ints& at) { operand.starts.push_back(offset_of(at, leading(strides))); });
    }
    Panels panels(std::move(operand), arithmetic_.right, arithmetic_.left.adds_128());
    return dots_ ? std::move(panels).along_depth() : panels;
  }

  /// Only a shallow product spends enough of its time on the epilogue for code of its own to matter.
  void generate_finishing(const Panels& panels) {
    constexpr int64_t most_words = 400;
    if (dots_ || panels.count() == 0 || panels.words() > most_words) return;
    for (const int64_t panel : {int64_t{0}, panels.count() - 1}) {
      const int64_t columns = panels.columns_in(panel);
      finishing_[columns] =
          finishing_microkernel(arithmetic_.multiplier, static_cast<int>(columns), *epilogue_.formulas().front());
    }
  }

  PanelKernels kernels_for(const Panels& panels, int64_t panel, const Finisher& finisher) const {
    if (dots_) return {&*dots_};
    const bool finishes = !finishing_.empty() && &finisher.formula() == epilogue_.formulas().front();
    return {&Microkernels::of(arithmetic_.multiplier, panels.vectors_in(panel)),
            finishes ? finishing_.at(panels.columns_in(panel)) : Code()};
  }

  Product product(const Bindings& bindings, const Finisher& finisher) const {
    Panels right = right_panels(bindings);
    std::vector<BatchItem> batch;
    Geometry geometry;
    if (const auto* conv = anchor_->op.as<Conv>()) {
      geometry = Geometry::of(conv->window, left_.shape, conv->groups, bindings);
    } else {
      const Ints shape = evaluate(left_.shape, bindings);
      // Batches that share their right operand are one taller product.
      const int64_t rows = right.matrices() == 1 ? element_count(shape) / shape.back() : shape[shape.size() - 2];
      geometry = {1, {{rows, rows}}, 1, shape.back()};
      if (right.matrices() > 1) batch = batch_items(shape, bindings);
    }
    if (batch.empty()) batch = {{0, 0}};
    const PanelKernels first = kernels_for(right, 0, finisher);
    const PanelKernels last = kernels_for(right, right.count() - 1, finisher);
    return {{std::move(geometry), arithmetic_.left, !dots_}, std::move(right), std::move(batch), first, last, finisher};
  }

  std::vector<BatchItem> batch_items(const Ints& left_shape, const Bindings& bindings) const {
    const Ints left_strides = leading(broadcast_strides(left_shape));
    const Ints right_strides = broadcast_strides(leading(evaluate(right_.shape, bindings)));
    const auto element_bytes = static_cast<int64_t>(size_of(arithmetic_.left.from()));
    std::vector<BatchItem> batch;
    for_each_index(leading(evaluate(anchor_->result().shape(), bindings)), [&](const Ints& at) {
      batch.push_back({offset_of(at, left_strides) * element_bytes, offset_of(at, right_strides)});
    });
    return batch;
  }

  Launch launch(Product product) const {
    const size_t own_bytes = product.scratch_bytes();
    const size_t all_bytes = own_bytes + (packed_ ? 0 : product.right().bytes());
    return {format("{} {}", anchor_->op.is<Conv>() ? "convolution" : "product", name_of(arithmetic_.multiplier)),
            all_bytes, [this, own_bytes, product = std::move(product)](const Operands& operands) mutable {
              std::byte* right = packed_ ? packed_.get() : operands.scratch + own_bytes;
              if ((!packed_ && product.right().pack(operands.inputs[right_.input], right)) ||
                  product.run(operands, operands.inputs[left_.input], right)) {
                throw half_overflow(step_.source);
              }
            }};
  }

  /// Sound data pays only for the check. Anything else is convolved again directly.
  Launch winograd_launch(const Bindings& bindings, const Finisher& finisher) const {
    Winograd winograd(Geometry::of(anchor_->op.as<Conv>()->window, left_.shape, 1, bindings), right_panels(bindings),
                      {packed_.get(), reinterpret_cast<const float*>(planes_.get())}, finisher);
    const size_t bytes = winograd.scratch_bytes();
    return {"winograd convolution", bytes, [=, this, winograd = std::move(winograd)](const Operands& operands) {
              if (winograd.run(operands, static_cast<const float*>(operands.inputs[left_.input]))) return;
              const Launch direct = launch(product(bindings, finisher));
              direct.run({operands.inputs, operands.output, allocate(direct.scratch_bytes).get()});
            }};
  }

  Step step_;
  StepFormat format_;
  const Node* anchor_;
  StoredOperand left_;
  StoredOperand right_;
  Arithmetic arithmetic_;
  Epilogue epilogue_;
  std::optional<Microkernels> dots_;
  std::map<int64_t, Code> finishing_;  ///< By the number of columns.
  bool uses_winograd_ = false;
  Memory planes_;
  Memory packed_;  ///< The right operand, if it is constant.
};

}  // namespace

PackingKernel matrix_kernel(const Step& step, const StepFormat& format, std::span<const Buffer> buffers) {
  const Node* anchor = anchor_of(*step.body);
  if (!anchor || !processor().runs_generated_code()) return {};
  const auto* conv = anchor->op.as<Conv>();
  if (conv ? element_count(conv->spacing) > 1 : !anchor->op.is<MatMul>()) return {};
  const std::optional<StoredOperand> left = stored_operand(*step.body, anchor->inputs[0]);
  const std::optional<StoredOperand> right = stored_operand(*step.body, anchor->inputs[1]);
  if (!left || !right) return {};
  std::optional<Arithmetic> arithmetic =
      choose_arithmetic(*anchor, format.inputs[left->input], format.inputs[right->input], format.math);
  if (!arithmetic) return {};
  const auto kernel = std::make_shared<const MatrixKernel>(step, format, *left, *right, std::move(*arithmetic),
                                                           buffers[step.inputs[right->input]]);
  return {[kernel](const Bindings& bindings) { return kernel->plan(bindings); }, kernel->packed_input()};
}

}  // namespace ingot::cpu
