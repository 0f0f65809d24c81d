// Pooling, and the ops that put what windows took back into an image.
#include "import/onnx/rows/run_time_sizes.hpp"
#include "import/onnx/rows/windows.hpp"
#include "import/onnx/table.hpp"
#include "ops/activations.hpp"
#include "ops/elementwise.hpp"
#include "ops/ordering.hpp"

namespace ingot::onnx {
namespace {

/// A row-major number among `sizes`, as the column-major number of the same element.
Expr column_major(Expr place, const Shape& sizes) {
  Builder& b = place.builder();
  Expr result = 0;
  for (size_t axis = sizes.size(); axis-- > 0;) {
    const Expr size = size_expr(b, sizes[axis], DType::i64);
    result = result * size + place % size;
    place = place / size;
  }
  return result;
}

/// The place of each window's first greatest element, in the flattened channels-first input.
Value winning_places(Builder& b, OnnxNode& n, Value x, Value greatest) {
  const Ints kernel = n.attr<Ints>("kernel_shape");
  const Shape image = spatial_shape(x);
  const Dim pixels = element_count(image);
  Shape one_plane = x.shape();
  one_plane.front() = one_plane.back() = 1;
  const Expr places(
      b, windows(b, counting(b, DType::i64, pixels).reshaped(one_plane), kernel, pool_options(n), max_extent));
  const Expr taps(b, windows(b, x, kernel, pool_options(n), 0));
  const Expr wins = taps == Expr(b, b.unsqueeze(greatest, {-2})) || taps != taps;
  const Expr first(b, b.reduce(Fn::min, where(wins, places, max_extent), {-2}, false));
  const Dim& channels = x.shape().back();
  const Expr plane = counting(b, DType::i64, x.shape().front(), x.rank() - 1) * size_expr(b, channels, DType::i64) +
                     counting(b, DType::i64, channels);
  return plane * size_expr(b, pixels, DType::i64) + (n.flag("storage_order") ? column_major(first, image) : first);
}

Values pool_max(Builder& b, OnnxNode& n) {
  const Value x = channels_last(b, n.input(0));
  const Value greatest = max_pool(b, x, n.attr<Ints>("kernel_shape"), pool_options(n));
  n.waive("storage_order");  // It orders only the places.
  if (n.output_count() < 2) return {channels_first(b, greatest)};
  return {channels_first(b, greatest), channels_first(b, winning_places(b, n, x, greatest))};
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
    const Value x = channels_last(b, powers);
    const Window window = window_over(spatial_shape(x), n.attr<Ints>("kernel_shape"), pool_options(n));
    return channels_first(b, b.emit(Pool{Fn::add, window}, {x}));
  });
}

/// The standard's reference counts places within the inferred shape, and ONNX Runtime within the given one.
void require_same_places(Builder& b, const Shape& inferred, const Shape& given) {
  for (size_t axis = 0; axis < given.size(); ++axis) {
    b.checks.equal(given[axis], inferred[axis],
                   "output_shape has the size {} where the windows give {}, and runtimes disagree on which of the two "
                   "the indices count in; fix: take the indices straight from MaxPool, or drop output_shape and pad "
                   "the result");
  }
}

/// The places count within the output, as MaxPool's do within its input.
Values unpool(Builder& b, OnnxNode& n) {
  const Value x = n.input(0);
  const Ints kernel = n.attr<Ints>("kernel_shape");
  const WindowOptions options = window_options(n);
  const size_t rank = kernel.size();
  require(x.rank() == rank + 2, "a window over {} axes does not fit {}", rank, x.type());
  Shape shape = x.shape();
  for (size_t axis = 0; axis < rank; ++axis) {
    shape[axis + 2] = (shape[axis + 2] - 1) * entry_for(options.strides, axis, rank, 1) + kernel[axis] -
                      entry_for(options.before, axis, rank, 0) - entry_for(options.after, axis, rank, 0);
  }
  if (const Value given = n.optional_input(2)) {
    const Shape inferred = std::exchange(shape, counts_of(b, given));
    require(shape.size() == inferred.size(), "output_shape has {} sizes but needs {}", shape.size(), inferred.size());
    if (!n.input_comes_from(1, "MaxPool")) require_same_places(b, inferred, shape);
  }
  const Value zeros = b.broadcast_to(b.scalar(0, x.dtype()), {element_count(shape)});
  return {b.reshape(scatter(b, Combine::replace, zeros, {n.input(1)}, x), shape)};
}

/// Adds each element of [batch, channels * taps, windows] to the pixel that its tap covers.
Values columns_to_image(Builder& b, OnnxNode& n) {
  const Value x = n.input(0);
  const Shape image = counts_of(b, n.input(1));
  const Shape block = counts_of(b, n.input(2));
  const WindowOptions options = window_options(n);
  const size_t rank = image.size();
  require(x.rank() == 3 && block.size() == rank, "{} and {} block sizes do not fit an image of {} axes", x.type(),
          block.size(), rank);
  const auto number = [&](const Dim& size) { return size_expr(b, size, DType::i64); };
  Expr pixel = number(0);
  Expr inside(b, b.scalar(1, DType::boolean));
  Dim window_count = 1;
  for (size_t axis = 0; axis < rank; ++axis) {
    const int64_t stride = entry_for(options.strides, axis, rank, 1);
    const int64_t dilation = entry_for(options.dilations, axis, rank, 1);
    const int64_t before = entry_for(options.before, axis, rank, 0);
    require(stride > 0 && dilation > 0, "its strides and dilations must be positive");
    const Dim padded = image[axis] + before + entry_for(options.after, axis, rank, 0);
    const Dim steps = max((padded - (block[axis] - 1) * dilation - 1) / stride + 1, 0);
    const Expr place = counting(b, DType::i64, block[axis], 2 * rank - 1 - axis) * number(dilation) +
                       counting(b, DType::i64, steps, rank - 1 - axis) * number(stride) - number(before);
    pixel = pixel * number(image[axis]) + place;
    inside = inside && place >= 0 && place < number(image[axis]);
    window_count = window_count * steps;
  }
  b.checks.equal(x.shape()[2], window_count, "there are {} columns for {} windows");
  const Dim taps = element_count(block);
  Shape shape = {x.shape()[0], x.shape()[1] / max(taps, 1)};
  const Value data = b.transpose(b.reshape(x, {element_count(shape), taps * window_count}), {1, 0});
  const Value ids = where(inside, pixel, -1).reshaped({taps * window_count});
  shape.insert(shape.end(), image.begin(), image.end());
  return {b.reshape(b.transpose(segment_reduce(b, Combine::add, data, ids, element_count(image)), {1, 0}), shape)};
}

constexpr auto rows = std::to_array<OnnxOp>({
    {"MaxPool", pool_max},
    {"AveragePool", pool_average},
    {"LpPool", pool_lp},
    {"GlobalMaxPool", [](Builder& b, OnnxNode& n) -> Values { return {global_fold<Fn::max>(b, n.input(0))}; }},
    {"GlobalAveragePool", global_average},
    {"GlobalLpPool", [](Builder& b, OnnxNode& n) -> Values { return lp_pool(b, n, global_fold<Fn::add>); }},
    {"MaxUnpool", unpool},
    {"Col2Im", columns_to_image},
});

}  // namespace

OnnxOps pool_ops() { return rows; }

}  // namespace ingot::onnx
