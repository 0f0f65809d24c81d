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

constexpr int64_t most_channels_at_once = 256;
constexpr int64_t sums_bytes = 4 << 10;

const Window& window_of(const Node& anchor) {
  return anchor.op.is<Conv>() ? anchor.op.as<Conv>()->window : anchor.op.as<Pool>()->window;
}

WindowShape shape_of(const Node& anchor, DType input) {
  const Window& window = window_of(anchor);
  const int64_t channels = anchor.result().shape().back().value();
  const int64_t lanes = processor().lanes();
  const int64_t pixels = std::clamp<int64_t>(window.output.back().bounds().high, 1, 8);
  const bool two_vectors_fit = (pixels + window.kernel.back()) * 2 + 3 <= processor().registers();
  const auto* pool = anchor.op.as<Pool>();
  return {.fold = !pool ? Fold::weighted_sum : (pool->fn == Fn::max ? Fold::max : Fold::sum),
          .input = input,
          .kernel = static_cast<int>(window.kernel.back()),
          .stride = static_cast<int>(window.strides.back()),
          .dilation = static_cast<int>(window.dilations.back()),
          .pixel_bytes = static_cast<int>(channels * size_of(input)),
          .pixels = static_cast<int>(pixels),
          .channels = static_cast<int>(two_vectors_fit ? 2 * lanes : lanes),
          .sums_step = static_cast<int>(4 * std::min(rounded_up(channels, lanes), most_channels_at_once))};
}

/// Takes the output line by line. A piece of a line is summed into the first-level cache, and then finished.
class WindowKernel {
 public:
  WindowKernel(const Step& step, const StepFormat& format, std::span<const Buffer> buffers)
      : step_(step),
        format_(format),
        anchor_(anchor_of(*step.body)),
        operands_(operand_parameters(*step.body)),
        shape_(shape_of(*anchor_, format.inputs[operands_[0]])),
        channels_(anchor_->result().shape().back().value()),
        taps_(element_count(window_of(*anchor_).kernel)),
        epilogue_(step, format, Epilogue::Use::in_blocks) {
    if (channels_ >= shape_.channels) whole_blocks_ = window_microkernel(shape_);
    if (WindowShape rest = shape_; (rest.channels = static_cast<int>(channels_ % shape_.channels)) > 0) {
      last_block_ = window_microkernel(rest);
    }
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
  size_t weights_bytes() const { return 4 * taps_ * rounded_up(channels_, processor().lanes()); }
  int64_t piece_pixels() const {
    return std::max<int64_t>(sums_bytes / shape_.sums_step / shape_.pixels, 1) * shape_.pixels;
  }
  /// The bytes that one tap has in the block of weights that starts at `channel`.
  int64_t tap_bytes(int64_t channel) const {
    return 4 * rounded_up(std::min<int64_t>(shape_.channels, channels_ - channel), processor().lanes());
  }

  void pack(const void* filter, std::byte* packed) const {
    std::vector<std::uint32_t> words(taps_);
    std::fill_n(packed, weights_bytes(), std::byte{});
    for (int64_t channel = 0; channel < channels_; ++channel) {
      const std::byte* taps = static_cast<const std::byte*>(filter) + channel * taps_ * size_of(widen_->from());
      (*widen_)({taps, 0}, {words.data(), 0}, 1, taps_);
      const int64_t first = channel / shape_.channels * shape_.channels;
      auto* to = reinterpret_cast<std::uint32_t*>(packed) + first * taps_ + (channel - first);
      const int64_t step = tap_bytes(first) / 4;
      for (int64_t tap = 0; tap < taps_; ++tap) to[tap * step] = words[tap] & (is_integer(shape_.input) ? 0xffff : ~0U);
    }
  }

  Launch plan_lines(const Geometry& geometry, const Finisher& finisher) const {
    const int64_t width = geometry.axes.back().output;
    const double cycles_per_element = static_cast<double>(taps_) / processor().lanes() + finisher.cycles_per_element();
    const int threads = threads_for(static_cast<double>(geometry.rows() * channels_) * cycles_per_element);
    const int64_t lines = geometry.rows() / width;
    const int64_t part_width = rounded_up(divided_up(width, divided_up(threads, lines)), shape_.pixels);
    const int64_t parts = divided_up(width, part_width);
    const size_t packed_bytes = widen_ && !weights_ ? weights_bytes() : 0;
    const size_t thread_bytes = whole_cache_lines(piece_pixels() * shape_.sums_step + 2 * sizeof(WindowLine) * taps_);
    return {shape_.fold == Fold::weighted_sum ? "depthwise" : "pool", packed_bytes + threads * thread_bytes,
            [=, this](const Operands& operands) {
              if (packed_bytes > 0) pack(operands.inputs[operands_[1]], operands.scratch);
              const bool overflows = any_task(lines * parts, threads, [&](int64_t task, int thread) {
                const auto [line, part] = std::div(task, parts);
                return run_line(geometry, finisher, operands, line, part * part_width,
                                std::min(width, (part + 1) * part_width),
                                operands.scratch + packed_bytes + thread * thread_bytes);
              });
              if (overflows) throw half_overflow(step_.source);
            }};
  }

  /// Lists the input lines under an output line, with `weights_offset` counting taps. Returns the end of the list.
  WindowLine* list_lines(const Geometry& geometry, int64_t line, WindowLine* list) const {
    list[0] = {0, 0};
    int64_t count = 1;
    int64_t input_step = geometry.axes.back().input * shape_.pixel_bytes;
    int64_t tap_step = shape_.kernel;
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

  bool run_line(const Geometry& geometry, const Finisher& finisher, const Operands& operands, int64_t line,
                int64_t begin, int64_t end, std::byte* sums) const {
    const Geometry::Axis& axis = geometry.axes.back();
    const int64_t piece = piece_pixels();
    // The last block's weights may lie closer together, so it has a list of its own.
    auto* lines = reinterpret_cast<WindowLine*>(sums + piece * shape_.sums_step);
    WindowLine* last_lines = list_lines(geometry, line, lines);
    const int64_t count = last_lines - lines;
    const int64_t whole_channels = channels_ - channels_ % shape_.channels;
    for (int64_t k = 0; k < count; ++k) {
      last_lines[k] = {lines[k].input_offset, lines[k].weights_offset * tap_bytes(whole_channels)};
      lines[k].weights_offset *= 4 * shape_.channels;
    }
    const auto* input = static_cast<const std::byte*>(operands.inputs[operands_[0]]);
    const std::byte* weights = weights_ ? weights_.get() : operands.scratch;
    const auto element_bytes = static_cast<int64_t>(shape_.pixel_bytes / channels_);
    bool overflows = false;
    for (int64_t pixel = begin; pixel < end; pixel += piece) {
      const int64_t pixels = std::min(piece, end - pixel);
      const int64_t first = pixel * axis.stride - axis.pad;
      const int64_t tiles = divided_up(pixels, shape_.pixels);
      const auto sum = [&](const Code& code, const WindowLine* list, int64_t channel, int64_t blocks) {
        const WindowRun run{input + first * shape_.pixel_bytes + channel * element_bytes,
                            list,
                            list + count,
                            first,
                            axis.input,
                            tiles,
                            blocks,
                            weights + 4 * channel * taps_,
                            4 * shape_.channels * taps_,
                            sums + 4 * (channel % most_channels_at_once),
                            initial_};
        code.call<void>(&run);
      };
      for (int64_t channel = 0; channel < channels_; channel += most_channels_at_once) {
        const int64_t stop = std::min(channel + most_channels_at_once, channels_);
        if (channel < whole_channels) sum(whole_blocks_, lines, channel, (stop - channel) / shape_.channels);
        if (stop > whole_channels) sum(last_block_, last_lines, whole_channels, 1);
        overflows |=
            finisher(operands, {sums, shape_.sums_step}, line * axis.output + pixel, pixels, channel, stop - channel);
      }
    }
    return overflows;
  }

  Step step_;
  StepFormat format_;
  const Node* anchor_;
  std::vector<size_t> operands_;
  WindowShape shape_;
  int64_t channels_;
  int64_t taps_;
  Epilogue epilogue_;
  Code whole_blocks_;
  Code last_block_;
  std::uint32_t initial_ = 0;
  std::optional<Conversion> widen_;
  Memory weights_;
};

bool is_worth_code(const Window& window, int64_t channels) {
  constexpr int64_t widest = 64;
  constexpr int64_t most_taps = 1024;  // Longer sums need the loops' float64.
  constexpr int64_t most_channels = 1 << 16;
  return window.rank() > 0 && channels >= 3 && channels <= most_channels && element_count(window.kernel) <= most_taps &&
         window.kernel.back() <= widest && window.strides.back() <= widest &&
         window.span(window.rank() - 1) * channels < max_extent / 8;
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
    if (conv->groups != channels || anchor->inputs[1].shape().back() != 1 || element_count(conv->spacing) > 1)
      return {};
  } else if (is_byte && anchor->op.as<Pool>()->fn == Fn::add) {
    return {};  // Its sums wrap at 8 bits.
  }
  const auto kernel = std::make_shared<const WindowKernel>(step, format, buffers);
  return [kernel](const Bindings& bindings) { return kernel->plan(bindings); };
}

}  // namespace ingot::cpu
