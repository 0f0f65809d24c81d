#include "ops/reduction.hpp"

#include <algorithm>
#include <cmath>

#include "ops/elementwise.hpp"
#include "ops/movement.hpp"
#include "ops/rules.hpp"

namespace ingot {

Tensor identity_of(Fn fn, DType dtype) {
  require(fn == Fn::add || fn == Fn::mul || fn == Fn::min || fn == Fn::max, "{} is not a reduction", name_of(fn));
  if (fn == Fn::add || fn == Fn::mul) return Tensor::of<double>({}, {fn == Fn::add ? 0.0 : 1.0}).cast(dtype);
  if (is_float(dtype)) return Tensor::of<double>({}, {fn == Fn::min ? HUGE_VAL : -HUGE_VAL}).cast(dtype);
  return visit_dtype(dtype, [&]<class T>() {
    using Limits = std::numeric_limits<ArithmeticType<T>>;
    return Tensor::of<ArithmeticType<T>>({}, {fn == Fn::min ? Limits::max() : Limits::lowest()});
  });
}

void accumulate(ArrayFunction fn, Tensor& result, int64_t to, const Tensor& x, int64_t from, int64_t count) {
  const auto width = static_cast<int64_t>(size_of(x.dtype()));
  const std::array<const void*, 2> operands = {result.data() + to * width, x.data() + from * width};
  fn(count, operands.data(), result.data() + to * width);
}

Type Reduce::infer(const Inference& in) const {
  Type result = in[0];
  identity_of(fn, result.dtype);
  require(contains(info_of(fn).domain, result.dtype), "{} is not defined on {}", name_of(fn), result.dtype);
  require(std::ranges::adjacent_find(axes, std::greater_equal()) == axes.end(), "the axes {} must ascend", axes);
  for (const int64_t axis : axes) {
    require_axis(axis, result);
    result.shape[axis] = 1;
  }
  return result;
}

Tensor Reduce::evaluate(const Evaluation& in) const {
  const Tensor x = in[0].cast(widest_dtype(in[0].dtype()));
  const Ints shape = in.result_shape();
  Tensor result = expanded(identity_of(fn, x.dtype()).reshaped(Ints(shape.size(), 1)), shape);
  const Ints strides = broadcast_strides(shape);
  const ArrayFunction step = reference_function(fn, x.dtype());
  int64_t next = 0;
  for_each_index(x.shape(), [&](const Ints& index) { accumulate(step, result, offset_of(index, strides), x, next++); });
  return result.cast(in[0].dtype());
}

Type Softmax::infer(const Inference& in) const {
  require_axis(axis, in[0]);
  require(is_float(in[0].dtype), "softmax is not defined on {}", in[0].dtype);
  return in[0];
}

Tensor Softmax::evaluate(const Evaluation& in) const {
  std::vector<double> x = in[0].to_vector<double>();
  Ints rows = in[0].shape();
  const Ints strides = strides_of(rows);
  const int64_t length = std::exchange(rows[axis], 1);
  for_each_index(rows, [&](const Ints& row) {
    const auto at = [&, start = offset_of(row, strides)](int64_t i) -> double& { return x[start + i * strides[axis]]; };
    double largest = -HUGE_VAL;
    double sum = 0;
    for (int64_t i = 0; i < length; ++i) largest = std::max(largest, at(i));
    for (int64_t i = 0; i < length; ++i) sum += at(i) = std::exp(at(i) - largest);
    for (int64_t i = 0; i < length; ++i) at(i) /= sum;
  });
  return Tensor::of(in[0].shape(), x).cast(in[0].dtype());
}

Type Normalize::infer(const Inference& in) const {
  require(is_float(in[0].dtype) && !axes.empty(), "{} cannot be normalized over the axes {}", in[0], axes);
  Reduce{Fn::add, axes}.infer(in);
  return in[0];
}

Tensor Normalize::evaluate(const Evaluation& in) const {
  std::vector<double> x = in[0].to_vector<double>();
  const Ints& shape = in[0].shape();
  Ints rows = shape;
  for (const int64_t axis : axes) rows[axis] = 1;
  const Ints strides = broadcast_strides(rows);
  const auto count = static_cast<double>(element_count(permuted(shape, axes)));
  const auto for_each_element = [&](auto visit) {
    size_t next = 0;
    for_each_index(shape, [&](const Ints& index) { visit(x[next++], offset_of(index, strides)); });
  };
  std::vector<double> sums(element_count(rows));
  std::vector<double> squares(sums.size());
  if (centered) for_each_element([&](double element, int64_t row) { sums[row] += element; });
  for_each_element([&](double& element, int64_t row) {
    element -= sums[row] / count;
    squares[row] += element * element;
  });
  for_each_element([&](double& element, int64_t row) { element /= std::sqrt(squares[row] / count + epsilon); });
  return Tensor::of(shape, x).cast(in[0].dtype());
}

}  // namespace ingot
