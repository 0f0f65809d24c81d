#include "ops/spatial.hpp"

#include "ops/activations.hpp"
#include "ops/elementwise.hpp"
#include "ops/window.hpp"

namespace ingot {
namespace {

Ints or_default(const Ints& values, size_t rank, int64_t fallback, std::string_view what) {
  if (values.empty()) return Ints(rank, fallback);  // NOLINT(modernize-return-braced-init-list): a count and a value
  require(values.size() == rank, "the {} {} do not fit {} spatial axes", what, values, rank);
  return values;
}

struct PaddedWindow {
  Window window;
  Shape after;  ///< As the model gave it, which ceil mode can exceed.
};

PaddedWindow place_window(const Shape& input, const Ints& kernel, const WindowOptions& options) {
  const size_t rank = input.size();
  require(kernel.size() == rank, "the kernel {} does not fit {} spatial axes", kernel, rank);
  Window window{kernel, or_default(options.strides, rank, 1, "strides"),
                or_default(options.dilations, rank, 1, "dilations"),
                to_shape(or_default(options.before, rank, 0, "pads")), Shape(rank)};
  Shape after = to_shape(or_default(options.after, rank, 0, "pads"));
  for (size_t axis = 0; axis < rank; ++axis) {
    const int64_t stride = window.strides[axis];
    require(stride > 0, "the strides {} must be positive", window.strides);
    Dim& before = window.pads[axis];
    Dim& output = window.output[axis];
    if (options.padding == Padding::given) {
      const Dim room = input[axis] + before + after[axis] - window.span(axis);
      output = room / stride + 1;
      if (options.ceil_mode) output = min(ceil_div(room, stride) + 1, ceil_div(input[axis] + before, stride));
    } else {
      output = ceil_div(input[axis], stride);
      const Dim total = max((output - 1) * stride + window.span(axis) - input[axis], 0);
      before = options.padding == Padding::same_upper ? total / 2 : total - total / 2;
      after[axis] = total - before;
    }
  }
  return {std::move(window), std::move(after)};
}

/// How many taps of each window along `axis` land in [low, high), as int32.
Value taps_within(Builder& b, const Window& window, size_t axis, const Dim& low, const Dim& high) {
  const auto number = [&](const Dim& value) { return b.size_value(value, DType::i32); };
  const Value first =
      b.sub(b.mul(b.iota(DType::i32, {window.output[axis]}), number(window.strides[axis])), number(window.pads[axis]));
  const auto taps_before = [&](const Dim& place) {
    const int64_t dilation = window.dilations[axis];
    const Value count = b.apply(Fn::floor_div, {b.sub(number(place + dilation - 1), first), number(dilation)});
    return b.clamp(count, 0, number(window.kernel[axis]));
  };
  return b.sub(taps_before(high), taps_before(low));
}

}  // namespace

Shape spatial_shape(Value x) {
  require(x.rank() >= 3, "{} has no spatial axes between its batch and its channels", x.type());
  return {x.shape().begin() + 1, x.shape().end() - 1};
}

Ints kernel_of(Value filter) {
  Ints kernel;
  for (const Dim& size : spatial_shape(filter)) kernel.push_back(size.value());
  return kernel;
}

Window window_over(const Shape& input, const Ints& kernel, const WindowOptions& options) {
  return place_window(input, kernel, options).window;
}

Value convolution(Builder& b, Value x, Value filter, int64_t groups, const WindowOptions& options) {
  const Window window = window_over(spatial_shape(x), kernel_of(filter), options);
  return b.emit(Conv{window, groups, Ints(window.rank(), 1)}, {x, filter});
}

Value transposed_convolution(Builder& b, Value x, Value filter, int64_t groups, const WindowOptions& options,
                             const Shape& output) {
  Window window = window_over(output, kernel_of(filter), options);
  const size_t rank = window.rank();
  for (size_t axis = 0; axis < rank; ++axis) window.pads[axis] = window.span(axis) - 1 - window.pads[axis];
  window.output = output;
  const Ints spacing = std::exchange(window.strides, Ints(rank, 1));

  // Within each group, inputs and outputs change places, and the taps run backwards.
  require(groups > 0, "there must be at least one group, not {}", groups);
  const Dim taps = element_count(window.kernel);
  const Dim depth = filter.shape().front() / groups;
  const Dim outputs = filter.shape().back();
  const Value flipped = b.reverse(b.reshape(filter, {groups, depth, taps, outputs}), {2});
  Shape shape = filter.shape();
  shape.front() = outputs * groups;
  shape.back() = depth;
  return b.emit(Conv{window, groups, spacing}, {x, b.reshape(b.transpose(flipped, {0, 3, 2, 1}), shape)});
}

Value max_pool(Builder& b, Value x, const Ints& kernel, const WindowOptions& options) {
  return b.emit(Pool{Fn::max, window_over(spatial_shape(x), kernel, options)}, {x});
}

Value average_pool(Builder& b, Value x, const Ints& kernel, const WindowOptions& options, bool count_padding) {
  const Shape input = spatial_shape(x);
  const auto [window, after] = place_window(input, kernel, options);
  const DType wide = arithmetic_dtype(x.dtype());
  const Value sums = b.emit(Pool{Fn::add, window}, {b.cast(x, wide)});
  Value count = b.scalar(1, DType::i32);
  for (size_t axis = 0; axis < window.rank(); ++axis) {
    const Dim low = count_padding ? -window.pads[axis] : 0;
    const Dim high = input[axis] + (count_padding ? after[axis] : 0);
    const bool all_count = provably_non_negative(-window.pads[axis] - low) &&
                           provably_non_negative(high - input[axis] - window.pad_after(axis, input[axis]));
    const Value taps = all_count ? b.size_value(kernel[axis], DType::i32) : taps_within(b, window, axis, low, high);
    count = b.mul(count, along_axis(b, taps, static_cast<int64_t>(axis) + 1, x.rank()));
  }
  return b.cast(b.div(sums, b.cast(count, wide)), x.dtype());
}

Value windows(Builder& b, Value x, const Ints& kernel, const WindowOptions& options, Operand fill) {
  const Window window = window_over(spatial_shape(x), kernel, options);
  Shape after;
  for (size_t axis = 0; axis < window.rank(); ++axis) {
    after.push_back(max(window.pad_after(axis, x.shape()[axis + 1]), 0));
  }
  const auto with_ends = [](Shape sizes, const Dim& first, const Dim& last) {
    sizes.insert(sizes.begin(), first);
    sizes.push_back(last);
    return sizes;
  };
  Shape result = with_ends(window.output, x.shape().front(), element_count(kernel));
  result.push_back(x.shape().back());
  for (const Dim& size : result) b.checks.non_negative(size, "the window is larger than the padded input", {});
  x = b.pad(x, with_ends(window.pads, 0, 0), with_ends(after, 0, 0), fill);
  const int64_t rank = std::ssize(kernel);
  for (int64_t i = 0; i < rank; ++i) {
    require(kernel[i] > 0 && window.dilations[i] > 0, "the window's sizes and dilations must be positive");
    const auto steps = [&](int64_t axis, int64_t step) {
      return b.mul(b.iota(DType::i32, {window.output[i], kernel[i]}, axis), b.size_value(step, DType::i32));
    };
    x = b.gather(x, b.add(steps(0, window.strides[i]), steps(1, window.dilations[i])), i + 1);
    x = b.move_axis(x, i + 2, -2);
  }
  return b.reshape(x, result);
}

}  // namespace ingot
