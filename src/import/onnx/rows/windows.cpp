// Convolutions.
#include "import/onnx/rows/windows.hpp"

#include "import/onnx/table.hpp"
#include "ops/activations.hpp"

namespace ingot::onnx {
namespace {

Values biased_channels_first(Builder& b, OnnxNode& n, Value y) {
  const Value bias = n.optional_input(2);
  return {channels_first(b, bias ? b.add(y, along_axis(b, bias, -1, y.rank())) : y)};
}

Values conv_transpose(Builder& b, OnnxNode& n) {
  const Value x = channels_last(b, n.input(0));
  const Value filter = filter_of(b, n, n.input(1));
  const Shape input = spatial_shape(x);
  const Shape kernel = spatial_shape(filter);
  const size_t rank = input.size();
  require(kernel.size() == rank, "the filter {} does not fit {}", n.input(1).type(), n.input(0).type());
  const auto entry = [&](const Ints& values, size_t axis, int64_t fallback) {
    return entry_for(values, axis, rank, fallback);
  };
  const WindowOptions given = window_options(n);
  const Ints extra = n.ints("output_padding");
  Ints requested = n.ints("output_shape");
  // Some exporters include the batch and the channels.
  if (requested.size() == rank + 2) requested.erase(requested.begin(), requested.begin() + 2);

  WindowOptions options{.strides = given.strides, .dilations = given.dilations};
  Shape output;
  for (size_t axis = 0; axis < rank; ++axis) {
    const int64_t stride = entry(given.strides, axis, 1);
    const Dim span = (kernel[axis] - 1) * entry(given.dilations, axis, 1) + 1;
    const Dim uncropped = (input[axis] - 1) * stride + span + entry(extra, axis, 0);
    if (requested.empty() && given.padding == Padding::given) {
      options.before.push_back(entry(given.before, axis, 0));
      output.push_back(uncropped - options.before.back() - entry(given.after, axis, 0));
    } else {
      output.push_back(requested.empty() ? input[axis] * stride : entry(requested, axis, 0));
      const int64_t total = max(uncropped - output.back(), 0).value();
      options.before.push_back(given.padding == Padding::same_upper ? total / 2 : total - total / 2);
    }
  }
  return biased_channels_first(b, n, transposed_convolution(b, x, filter, n.integer("group", 1), options, output));
}

/// A depthwise convolution that continues from the last positions of the call before.
Values causal_conv(Builder& b, OnnxNode& n) {
  const Value x = n.input(0);
  const Value filter = channels_last(b, n.input(1));
  require(x.rank() == 3 && filter.rank() == 3, "{} and {} must both have 3 axes", x.type(), n.input(1).type());
  n.waive("ndim");  // The ranks say the same.
  const int64_t dilation = n.integer("dilation", 1);
  require(dilation >= 1 && dilation <= max_extent, "the dilation is {}, and must be 1 to {}", dilation, max_extent);
  const Dim kept = (filter.shape()[1] - 1) * dilation;
  const Value past = n.optional_input(3);
  require(!past || past.rank() == 3, "the past state must have 3 axes");
  if (past) b.checks.equal(past.shape().back(), kept, "the past state has {} positions but the kernel needs {}");
  const Value joined = past ? b.concat({past, x}, 2) : b.pad(x, {0, 0, kept}, {0, 0, 0}, 0);
  const Value sums =
      convolution(b, channels_last(b, joined), filter, filter.shape().front().value(), {.dilations = {dilation}});
  const Value y = biased_channels_first(b, n, sums).front();
  const bool gates = n.choice<bool>("activation", {{"none", false}, {"silu", true}, {"swish", true}});
  return {gates ? b.mul(y, b.apply(Fn::sigmoid, {y})) : y, b.narrow(joined, 2, x.shape()[2], kept)};
}

constexpr auto rows = std::to_array<OnnxOp>({
    {"Conv", conv},
    {"ConvTranspose", conv_transpose},
    {"CausalConvWithState", causal_conv},
    {"com.microsoft.CausalConvWithState", causal_conv},
});

}  // namespace

WindowOptions window_options(OnnxNode& n) {
  // No padding mode stands for VALID. `pads` counts only where `auto_pad` is not set.
  const auto padding = n.choice<std::optional<Padding>>("auto_pad", {{"NOTSET", Padding::given},
                                                                     {"", Padding::given},
                                                                     {"VALID", std::nullopt},
                                                                     {"SAME_UPPER", Padding::same_upper},
                                                                     {"SAME_LOWER", Padding::same_lower}});
  WindowOptions options{
      .strides = n.ints("strides"), .dilations = n.ints("dilations"), .padding = padding.value_or(Padding::given)};
  const Ints pads = n.ints("pads");
  if (padding == Padding::given) {
    options.before = {pads.begin(), pads.begin() + std::ssize(pads) / 2};
    options.after = {pads.begin() + std::ssize(pads) / 2, pads.end()};
  }
  return options;
}

WindowOptions pool_options(OnnxNode& n) {
  WindowOptions options = window_options(n);
  options.ceil_mode = n.flag("ceil_mode");
  return options;
}

Value filter_of(Builder& b, OnnxNode& n, Value weights) {
  const Value filter = channels_last(b, weights);
  const Ints kernel = n.ints("kernel_shape");
  if (kernel.empty()) return filter;
  require(kernel.size() + 2 == filter.rank(), "the kernel_shape {} does not fit the filter {}", kernel, weights.type());
  // The attribute fixes the sizes of a filter that the model computes.
  Shape shape = filter.shape();
  for (size_t axis = 0; axis < kernel.size(); ++axis) {
    b.checks.equal(std::exchange(shape[axis + 1], kernel[axis]), kernel[axis],
                   "the filter has a size of {} where kernel_shape has {}");
  }
  return b.reshape(filter, shape);
}

Conv convolution_of(OnnxNode& n, Value x, Value filter) {
  const Window window = window_over(spatial_shape(x), kernel_of(filter), window_options(n));
  return {.window = window, .groups = n.integer("group", 1), .spacing = Ints(window.rank(), 1)};
}

Values conv(Builder& b, OnnxNode& n) {
  const Value x = channels_last(b, n.input(0));
  const Value filter = filter_of(b, n, n.input(1));
  return biased_channels_first(b, n, b.emit(convolution_of(n, x, filter), {x, filter}));
}

int64_t entry_for(const Ints& values, size_t axis, size_t rank, int64_t fallback) {
  require(values.empty() || values.size() == rank, "{} does not fit {} spatial axes", values, rank);
  return values.empty() ? fallback : values[axis];
}

OnnxOps window_ops() { return rows; }

}  // namespace ingot::onnx
