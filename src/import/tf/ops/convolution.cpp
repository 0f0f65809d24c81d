// Convolution and pooling.
#include "import/tf/ops/layout.hpp"
#include "import/tf/table.hpp"
#include "ops/spatial.hpp"

namespace ingot::tf {
namespace {

WindowOptions window_options(TfNode& n, const Layout& layout, const Ints& strides) {
  const Margins pads(n.integers("explicit_paddings"));
  return {
      .strides = layout.spatial_only(strides, 1, "strides"),
      .dilations = layout.spatial_only(n.integers("dilations"), 1, "dilation"),
      .padding = n.choice("padding", {"SAME", "VALID", "EXPLICIT"}) == "SAME" ? Padding::same_upper : Padding::given,
      .before = layout.spatial_only(pads.before, 0, "padding"),
      .after = layout.spatial_only(pads.after, 0, "padding")};
}

WindowOptions convolution_options(TfNode& n, const Layout& layout) {
  n.waive({"use_cudnn_on_gpu"});
  return window_options(n, layout, n.integers("strides"));
}

/// Input 1, which is [kernel..., inputs, outputs], as a convolution takes it, and the number of groups.
struct Filter {
  Value weights;
  int64_t groups;
};

Value filter_input(TfNode& n) {
  if (!is_static(n.input(1).shape())) refuse("a filter whose size is not known until the model runs");
  return n.input(1);
}

/// `channels` are those of the forward convolution's input. If they are unknown, there is one group.
Filter grouped_filter(Builder& b, TfNode& n, const Dim& channels) {
  const Value weights = b.move_axis(filter_input(n), -1, 0);
  const int64_t depth = std::max<int64_t>(weights.shape().back().value(), 1);
  const int64_t count = channels.constant().value_or(0);
  // Channels that do not fit are the convolution's to report.
  const bool is_grouped = count > depth && count % depth == 0 && weights.shape().front().divisible_by(count / depth);
  return {weights, is_grouped ? count / depth : 1};
}

Filter depthwise_filter(Builder& b, TfNode& n, const Dim& /*channels*/) {
  const Value weights = filter_input(n);
  const Shape& shape = weights.shape();
  require(shape.size() == 4, "the filter {} does not have 4 axes", weights.type());
  return {b.move_axis(b.reshape(weights, {shape[0], shape[1], 1, shape[2] * shape[3]}), -1, 0), shape[2].value()};
}

/// `x`, with a number for its channels even where the model left them unknown.
Value with_channels(Builder& b, Value x, const Dim& channels) {
  Shape shape = x.shape();
  b.checks.equal(std::exchange(shape.back(), channels), channels,
                 "the input has {} channels but the filter expects {}");
  return b.reshape(x, shape);
}

template <auto read_filter>
Values convolve(Builder& b, TfNode& n) {
  const Layout layout(n);
  const Value x = layout.to_channels_last(b, n.input(0));
  const auto [weights, groups] = read_filter(b, n, x.shape().back());
  const Value sized = with_channels(b, x, weights.shape().back() * groups);
  return {layout.from_channels_last(b, convolution(b, sized, weights, groups, convolution_options(n, layout)))};
}

template <auto read_filter>
Values convolve_transposed(Builder& b, TfNode& n) {
  const Layout layout(n);
  const Shape sizes = n.sizes(0, "the output shape");
  const Value x = layout.to_channels_last(b, n.input(2));
  // The shape may leave out the batch and the channels.
  const bool is_whole = sizes.size() == x.rank();
  const auto [weights, groups] = read_filter(b, n, is_whole ? layout.channel(sizes) : 0);
  if (is_whole) {
    b.checks.equal(sizes.front(), x.shape().front(), "the output shape has a batch of {} but the input one of {}");
    b.checks.equal(layout.channel(sizes), weights.shape().back() * groups,
                   "the output shape has {} channels but the filter gives {}");
  }
  const Value y = transposed_convolution(b, with_channels(b, x, weights.shape().front()), weights, groups,
                                         convolution_options(n, layout), is_whole ? layout.spatial(sizes) : sizes);
  return {layout.from_channels_last(b, y)};
}

Value average_pool_inside(Builder& b, Value x, const Ints& kernel, const WindowOptions& options) {
  return average_pool(b, x, kernel, options, /*count_padding=*/false);
}

/// TensorFlow takes only windows that tile the channels of one pixel, so the padding cannot matter.
Value max_over_channels(Builder& b, TfNode& n, const Layout& layout, const Ints& kernel, const Ints& strides) {
  n.choice("padding", {"SAME", "VALID"});
  const int64_t group = layout.channel(kernel);
  if (element_count(kernel) != group || strides != kernel) refuse("pooling across both pixels and channels");
  const Value x = layout.to_channels_last(b, n.input(0));
  Shape shape = spatial_shape(x);
  shape.insert(shape.begin(), x.shape().front());
  shape.insert(shape.end(), {x.shape().back() / group, group});
  return layout.from_channels_last(b, b.reduce(Fn::max, b.reshape(x, shape), {-1}, false));
}

template <auto pool_with>
Values pool(Builder& b, TfNode& n) {
  const bool is_max = pool_with == &max_pool;
  const Layout layout(n);
  const bool sizes_are_inputs = n.data().size() > 1;
  const Ints kernel = sizes_are_inputs ? n.constant_ints(1, "the window") : n.integers("ksize");
  const Ints strides = sizes_are_inputs ? n.constant_ints(2, "the stride") : n.integers("strides");
  if (is_max && kernel.size() == 4 && layout.channel(kernel) > 1)
    return {max_over_channels(b, n, layout, kernel, strides)};
  const Value y = pool_with(b, layout.to_channels_last(b, n.input(0)), layout.spatial_only(kernel, 1, "pooling"),
                            window_options(n, layout, strides));
  return {layout.from_channels_last(b, y)};
}

constexpr TfOp rows[] = {
    {"AvgPool", pool<average_pool_inside>},
    {"AvgPool3D", pool<average_pool_inside>},
    {"Conv2D", convolve<grouped_filter>},
    {"Conv2DBackpropInput", convolve_transposed<grouped_filter>},
    {"Conv3D", convolve<grouped_filter>},
    {"Conv3DBackpropInputV2", convolve_transposed<grouped_filter>},
    {"DepthwiseConv2dNative", convolve<depthwise_filter>},
    {"DepthwiseConv2dNativeBackpropInput", convolve_transposed<depthwise_filter>},
    {"MaxPool", pool<max_pool>},
    {"MaxPool3D", pool<max_pool>},
    {"MaxPoolV2", pool<max_pool>},
};

}  // namespace

std::span<const TfOp> convolution_ops() { return rows; }

}  // namespace ingot::tf
