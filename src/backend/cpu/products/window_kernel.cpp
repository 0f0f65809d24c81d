#include <cmath>

#include "backend/cpu/jit/conversion.hpp"
#include "backend/cpu/memory.hpp"
#include "backend/cpu/processor.hpp"
#include "backend/cpu/products/epilogue.hpp"
#include "backend/cpu/products/geometry.hpp"
#include "backend/cpu/products/kernels.hpp"
#include "backend/cpu/products/window_microkernel.hpp"
#include "backend/cpu/threads.hpp"
#include "ops/elementwise.hpp"
#include "ops/reduction.hpp"
#include "passes/fuse.hpp"

namespace ingot::cpu {
namespace {

using Fold = WindowShape::Fold;

const Window& window_of(const Node& anchor) {
  return anchor.op.is<Conv>() ? anchor.op.as<Conv>()->window : anchor.op.as<Pool>()->window;
}

WindowShape shape_of(const Node& anchor, DType input) {
  const Window& window = window_of(anchor);
  const int64_t channels = anchor.result().shape().back().value();
  const int64_t lanes = processor().lanes();
  const int64_t pixels = std::clamp<int64_t>(window.output.back().bounds().high, 1, 8);
  const bool takes_two_vectors = channels > lanes && (pixels + window.kernel.back()) * 2 + 3 <= processor().registers();
  const auto* pool = anchor.op.as<Pool>();
  const int64_t group = pool ? 1 : anchor.inputs[1].shape().back().value();
  const int64_t lines = element_count(window.kernel) / window.kernel.back() * group;
  return {.fold = !pool ? Fold::weighted_sum : (pool->fn == Fn::max ? Fold::max : Fold::sum),
          .input = input,
          .kernel = static_cast<int>(window.kernel.back()),
          .stride = static_cast<int>(window.strides.back()),
          .dilation = static_cast<int>(window.dilations.back()),
          .channels = static_cast<int>(channels),
          .group = static_cast<int>(group),
          .taps = static_cast<int>(lines * (window.kernel.back() + (group > 1 ? 1 : 0))),
          .pixels = static_cast<int>(pixels),
          .block = static_cast<int>(takes_two_vectors ? 2 * lanes : lanes)};
}

/// Takes the output line by line.
class WindowKernel {
 public:
  WindowKernel(const Step& step, const StepFormat& format, std::span<const Buffer> buffers)
      : step_(step),
        format_(format),
        anchor_(anchor_of(*step.body)),
        operands_(operand_parameters(*step.body)),
        shape_(shape_of(*anchor_, format.inputs[operands_[0]])),
        epilogue_(step, format, [&](const Formula& formula) { return has_room_for(formula, shape_); }) {
    for (const Formula* formula : epilogue_.formulas()) code_[formula] = window_microkernel(shape_, *formula);
    const Tensor identity = identity_of(shape_.fold == Fold::max ? Fn::max : Fn::add, arithmetic_dtype(shape_.input));
    initial_ = *identity.cast(is_integer(shape_.input) ? DType::i32 : DType::f32).data<std::uint32_t>();
    if (shape_.fold != Fold::weighted_sum) return;
    widen_.emplace(format.inputs[operands_[1]], is_integer(shape_.input) ? DType::i32 : DType::f32);
    if (const Buffer& filter = buffers[step.inputs[operands_[1]]]; filter.kind == Buffer::Kind::constant) {
      weights_ = allocate(weights_bytes());
      pack(filter.constant.data(), weights_.get());
    }
  }

  Launch plan(const Bindings& bindings) const {
    const Geometry geometry = Geometry::of(window_of(*anchor_), anchor_->inputs[0].shape(), 1, bindings);
    if (geometry.rows() == 0) return plan_interpreted(step_, format_, bindings);
    return epilogue_.plan(bindings, [&](const Finisher& finisher) { return plan_lines(geometry, finisher); });
  }

 private:
  size_t weights_bytes() const { return 4 * rounded_up(shape_.channels, shape_.block) * shape_.taps; }
  int64_t pixel_bytes() const { return shape_.channels * static_cast<int64_t>(size_of(shape_.input)); }

  void pack(const void* filter, std::byte* packed) const {
    const int64_t taps = element_count(window_of(*anchor_).kernel) * shape_.group;
    const auto channel_bytes = static_cast<int64_t>(taps * size_of(widen_->from()));
    const std::uint32_t kept_bits = is_integer(shape_.input) ? 0xffff : ~0U;
    auto* to = reinterpret_cast<std::uint32_t*>(packed);
    std::vector<std::uint32_t> words(taps * shape_.block);
    for (int64_t first = 0; first < shape_.channels; first += shape_.block) {
      const int64_t count = std::min<int64_t>(shape_.block, shape_.channels - first);
      (*widen_)({static_cast<const std::byte*>(filter) + first * channel_bytes, 0}, {words.data(), 0}, 1, count* taps);
      for (int64_t line = 0; line < taps / shape_.kernel; ++line) {
        const auto [outer, member] = std::div(line, int64_t{shape_.group});
        for (int64_t k = 0; k < shape_.kernel; ++k) {
          const int64_t tap = (outer * shape_.kernel + k) * shape_.group + member;
          for (int64_t i = 0; i < shape_.block; ++i) *to++ = i < count ? words[i * taps + tap] & kept_bits : 0;
        }
        for (int i = 0; shape_.group > 1 && i < shape_.block; ++i) *to++ = i - i % shape_.group + member;
      }
    }
  }

  Launch plan_lines(const Geometry& geometry, const Finisher& finisher) const {
    const int64_t width = geometry.axes.back().output;
    const double cycles_per_element = 0.5 * shape_.taps / processor().lanes() + finisher.cycles_per_element();
    const int threads = threads_for(static_cast<double>(geometry.rows() * shape_.channels) * cycles_per_element);
    const int64_t lines = geometry.rows() / width;
    const int64_t part_width = rounded_up(divided_up(width, divided_up(threads, lines)), shape_.pixels);
    const int64_t parts = divided_up(width, part_width);
    const size_t packed_bytes = widen_ && !weights_ ? whole_cache_lines(weights_bytes()) : 0;
    const size_t thread_bytes = whole_cache_lines(sizeof(WindowLine) * shape_.taps) + cache_line;
    return {shape_.fold == Fold::weighted_sum ? "depthwise" : "pool", packed_bytes + threads * thread_bytes,
            [=, this, code = code_.at(&finisher.formula())](const Operands& operands) {
              if (packed_bytes > 0) pack(operands.inputs[operands_[1]], operands.scratch);
              const bool overflows = any_task(lines * parts, threads, [&](int64_t task, int thread) {
                const int64_t line = parts == 1 ? task : task / parts;
                const int64_t pixel = (task - line * parts) * part_width;
                auto* list = reinterpret_cast<WindowLine*>(operands.scratch + packed_bytes + thread * thread_bytes);
                const Geometry::Axis& axis = geometry.axes.back();
                WindowRun run;
                run.first = pixel * axis.stride - axis.pad;
                run.input = static_cast<const std::byte*>(operands.inputs[operands_[0]]) + run.first * pixel_bytes();
                run.lines = list;
                run.lines_end = list_lines(geometry, line, list);
                run.width = axis.input;
                run.pixels = std::min(part_width, width - pixel);
                run.weights = weights_ ? weights_.get() : operands.scratch;
                run.initial = initial_;
                run.constants = finisher.constants();
                finisher.list_streams(operands, {}, line * width + pixel, 0, run.streams.data());
                return code.call<bool>(&run);
              });
              if (overflows) throw half_overflow(step_.source);
            }};
  }

  /// Lists the input lines under an output line. Returns the end of the list.
  WindowLine* list_lines(const Geometry& geometry, int64_t line, WindowLine* list) const {
    const int64_t line_bytes = int64_t{4} * shape_.block * (shape_.kernel + (shape_.group > 1 ? 1 : 0));
    int64_t count = shape_.group;
    for (int64_t k = 0; k < count; ++k) list[k] = {0, k * line_bytes};
    int64_t input_step = geometry.axes.back().input * pixel_bytes();
    int64_t tap_step = line_bytes * shape_.group;
    for (size_t i = geometry.axes.size() - 1; i-- > 0;) {
      const Geometry::Axis& axis = geometry.axes[i];
      const auto [rest, output] = std::div(line, axis.output);
      const int64_t start = output * axis.stride - axis.pad;
      const int64_t first = start < 0 ? divided_up(-start, axis.dilation) : 0;
      int64_t end = axis.kernel;
      while (end > first && start + (end - 1) * axis.dilation >= axis.input) --end;
      for (int64_t tap = end; tap-- > first;) {
        for (int64_t k = 0; k < count; ++k) {
          list[(tap - first) * count + k] = {list[k].input_offset + (start + tap * axis.dilation) * input_step,
                                             list[k].weights_offset + tap * tap_step};
        }
      }
      count *= std::max<int64_t>(end - first, 0);
      line = rest;
      input_step *= axis.input;
      tap_step *= axis.kernel;
    }
    for (int64_t k = 0; k < count; ++k) list[k].input_offset += line * input_step;
    return list + count;
  }

  Step step_;
  StepFormat format_;
  const Node* anchor_;
  std::vector<size_t> operands_;
  WindowShape shape_;
  Epilogue epilogue_;
  std::map<const Formula*, Code> code_;
  std::uint32_t initial_ = 0;
  std::optional<Conversion> widen_;
  Memory weights_;
};

bool is_worth_code(const Window& window, int64_t channels) {
  constexpr int64_t widest = 256;
  constexpr int64_t most_taps = 1024;  // Longer sums need the loops' float64.
  constexpr int64_t most_channels = 1 << 16;
  return window.rank() > 0 && channels >= 3 && channels <= most_channels && element_count(window.kernel) <= most_taps &&
         window.kernel.back() <= widest && window.strides.back() <= widest &&
         (window.span(window.rank() - 1) + 8 * window.strides.back()) * channels < max_extent / 8;
}

}  // namespace

Kernel window_kernel(const Step& step, const StepFormat& format, std::span<const Buffer> buffers) {
  const Node* anchor = anchor_of(*step.body);
  if (!anchor || !processor().runs_generated_code() || !(anchor->op.is<Conv>() || anchor->op.is<Pool>())) return {};
  const int64_t channels = anchor->result().shape().back().constant().value_or(0);
  if (!is_worth_code(window_of(*anchor), channels)) return {};
  const std::vector<size_t> operands = operand_parameters(*step.body);
  if (std::ranges::max(operands) >= step.inputs.size()) return {};
  const DType input = format.inputs[operands[0]];
  const bool is_byte = input == DType::u8 || input == DType::i8;
  if (!is_byte && input != DType::f32 && input != DType::f16 && input != DType::bf16) return {};
  if (const auto* conv = anchor->op.as<Conv>()) {
    // VNNI already fills its vectors from groups of four.
    const int64_t group = anchor->inputs[1].shape().back().value();
    const bool is_narrow =
        group == 1 || (!is_byte && conv->groups > 1 && group > 0 && 8 % group == 0 && group < processor().lanes());
    if (!is_narrow || conv->groups * group != channels || element_count(conv->spacing) > 1) return {};
  } else if (is_byte && anchor->op.as<Pool>()->fn == Fn::add) {
    return {};  // Its sums wrap at 8 bits.
  }
  const auto kernel = std::make_shared<const WindowKernel>(step, format, buffers);
  return [kernel](const Bindings& bindings) { return kernel->plan(bindings); };
}

}  // namespace ingot::cpu
