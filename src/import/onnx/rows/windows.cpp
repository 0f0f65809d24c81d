// Convolution and pooling. ONNX puts channels second, and the IR puts them last.
#include "import/onnx/table.hpp"
#include "ops/activations.hpp"
#include "ops/elementwise.hpp"
#include "ops/spatial.hpp"

namespace ingot::onnx {
namespace {

Value channels_last(Builder& b, Value x) { return b.move_axis(x, 1, -1); }
Value channels_first(Builder& b, Value x) { return b.move_axis(x, -1, 1); }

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

Value filter_of(Builder& b, OnnxNode& n) {
  const Value filter = channels_last(b, n.input(1));
  const Ints kernel = n.ints("kernel_shape");
  require(kernel.empty() || to_shape(kernel) == spatial_shape(filter), "the kernel_shape {} does not fit the filter {}",
          kernel, n.input(1).type());
  return filter;
}

Values biased_channels_first(Builder& b, OnnxNode& n, Value y) {
  const Value bias = n.optional_input(2);
  return {channels_first(b, bias ? b.add(y, along_axis(b, bias, -1, y.rank())) : y)};
}

Values conv(Builder& b, OnnxNode& n) {
  const Value x = channels_last(b, n.input(0));
  return biased_channels_first(b, n, convolution(b, x, filter_of(b, n), n.integer("group", 1), window_options(n)));
}

Values conv_transpose(Builder& b, OnnxNode& n) {
  const Value x = channels_last(b, n.input(0));
  const Value filter = filter_of(b, n);
  const Shape input = spatial_shape(x);
  const Shape kernel = spatial_shape(filter);
  const size_t rank = input.size();
  require(kernel.size() == rank, "the filter {} does not fit {}", n.input(1).type(), n.input(0).type());
  const auto entry = [&](const Ints& values, size_t axis, int64_t fallback) {
    require(values.empty() || values.size() == rank, "{} does not fit {} spatial axes", values, rank);
    return values.empty() ? fallback : values[axis];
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

WindowOptions pool_options(OnnxNode& n) {
  WindowOptions options = window_options(n);
  options.ceil_mode = n.flag("ceil_mode");
  return options;
}

Values pool_max(Builder& b, OnnxNode& n) {
  n.waive("storage_order");  // It orders the indices, which are not offered as an output.
  return {channels_first(b, max_pool(b, channels_last(b, n.input(0)), n.attr<Ints>("kernel_shape"), pool_options(n)))};
}

Values pool_average(Builder& b, OnnxNode& n) {
  const Value x = channels_last(b, n.input(0));
  const Ints kernel = n.attr<Ints>("kernel_shape");
  return {channels_first(b, average_pool(b, x, kernel, pool_options(n), n.flag("count_include_pad")))};
}

/// Reduces the spatial axes, which `reduce` gets along with the channels-last input.
template <class Reduce>
Value pool_globally(Builder& b, Value input, Reduce reduce) {
  const Value x = channels_last(b, input);
  Ints axes = first_integers(x.rank() - 1);
  axes.erase(axes.begin());
  return channels_first(b, reduce(x, axes));
}

Values global_average(Builder& b, OnnxNode& n) {
  return {pool_globally(b, n.input(0), [&](Value x, const Ints& axes) { return b.mean(x, axes, true); })};
}

template <Fn fn>
Value global_fold(Builder& b, Value input) {
  return pool_globally(b, input, [&](Value x, const Ints& axes) { return b.reduce(fn, x, axes, true); });
}

/// sum(|x| ^ p) ^ (1 / p)
template <class Sum>
Values lp_pool(Builder& b, OnnxNode& n, Sum sum) {
  const Value x = n.input(0);
  const auto p = static_cast<double>(n.integer("p", 2));
  const Value powers = b.apply(Fn::pow, {b.apply(Fn::abs, {b.cast(x, arithmetic_dtype(x.dtype()))}), p});
  return {b.cast(b.apply(Fn::pow, {sum(b, powers), 1 / p}), x.dtype())};
}

Values pool_lp(Builder& b, OnnxNode& n) {
  return lp_pool(b, n, [&](Builder& /*b*/, Value powers) {
    const Ints kernel = n.attr<Ints>("kernel_shape");
    const WindowOptions options = pool_options(n);
    if (options.ceil_mode) OnnxNode::refuse("ceil_mode = 1");
    const Value means = average_pool(b, channels_last(b, powers), kernel, options, true);
    return channels_first(b, b.mul(means, static_cast<double>(element_count(kernel))));
  });
}

constexpr auto rows = std::to_array<OnnxOp>({
    {"Conv", conv},
    {"ConvTranspose", conv_transpose},
    {"MaxPool", pool_max},
    {"AveragePool", pool_average},
    {"LpPool", pool_lp},
    {"GlobalMaxPool", [](Builder& b, OnnxNode& n) -> Values { return {global_fold<Fn::max>(b, n.input(0))}; }},
    {"GlobalAveragePool", global_average},
    {"GlobalLpPool", [](Builder& b, OnnxNode& n) -> Values { return lp_pool(b, n, global_fold<Fn::add>); }},
});

}  // namespace

OnnxOps window_ops() { return rows; }

}  // namespace ingot::onnx
