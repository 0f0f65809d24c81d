#include "backend/cpu/onednn/problem.hpp"

#include <algorithm>

#include "ops/window.hpp"

namespace ingot::cpu {
namespace {

using DataType = dnnl::memory::data_type;

Layout dense(const Ints& shape, DataType type) { return {shape, type, strides_of(shape)}; }

/// oneDNN lists the channels second, wherever they lie in memory.
Ints channels_second(Ints values) {
  std::rotate(values.begin() + 1, values.end() - 1, values.end());
  return values;
}

Layout channels_last(const Ints& shape, DataType type) {
  return {channels_second(shape), type, channels_second(strides_of(shape))};
}

Layout filter_layout(const Ints& filter, int64_t groups, DataType type) {
  Ints sizes = channels_second(filter);
  Ints strides = channels_second(strides_of(filter));
  if (groups > 1) {
    sizes.front() /= groups;
    strides.insert(strides.begin(), strides.front() * sizes.front());
    sizes.insert(sizes.begin(), groups);
  }
  return {sizes, type, strides};
}

std::optional<Problem> convolution_problem(const Conv& conv, bool is_transposed, const Ints& x, const Ints& filter,
                                           const Ints& y, const ProblemTypes& types, const Bindings& bindings) {
  const Window& window = conv.window;
  if (window.rank() < 1 || window.rank() > 3) return std::nullopt;
  Ints before = evaluate(window.pads, bindings);
  Ints after;
  Ints gaps;
  for (size_t axis = 0; axis < window.rank(); ++axis) {
    const int64_t span = window.span(axis);
    const int64_t spaced_size = (x[axis + 1] - 1) * conv.spacing[axis] + 1;
    after.push_back(window.pad_after(axis, spaced_size).evaluate(bindings));
    gaps.push_back(window.dilations[axis] - 1);
    if (is_transposed) {
      if (window.strides[axis] != 1) return std::nullopt;
      before[axis] = span - 1 - before[axis];
      after[axis] = span - 1 - after[axis];
    } else if (after[axis] > -window.strides[axis]) {
      after[axis] = std::max<int64_t>(after[axis], 0);  // No further window fits in the unread end.
    }
    // oneDNN's kernels assume that each window meets the input.
    if (std::min(before[axis], after[axis]) < 0 || std::max(before[axis], after[axis]) >= span) return std::nullopt;
  }

  const Layout source = channels_last(x, types.source);
  const Layout result = channels_last(y, types.result);
  const Ints steps = is_transposed ? conv.spacing : window.strides;
  const auto describe = [=](const Layout& weights, const dnnl::primitive_attr& attributes) -> dnnl::primitive_desc {
    const auto make = [&]<class Primitive>(dnnl::algorithm algorithm) {
      return
          typename Primitive::primitive_desc(cpu_engine(), dnnl::prop_kind::forward_inference, algorithm, source,
                                             weights, Layout(), result, steps, gaps, before, after, attributes, true);
    };
    if (is_transposed) return make.operator()<dnnl::deconvolution_forward>(dnnl::algorithm::deconvolution_direct);
    return make.operator()<dnnl::convolution_forward>(dnnl::algorithm::convolution_direct);
  };
  return Problem{.name = is_transposed ? "deconvolution" : "convolution",
                 .source = source,
                 .weights = filter_layout(filter, conv.groups, types.stored_weights),
                 .weights_type = types.weights,
                 .result = result,
                 .needs_packed_weights = true,
                 .describe = describe};
}

std::optional<Problem> product_problem(const StoredOperand& left, const StoredOperand& right, Ints y,
                                       const ProblemTypes& types, const Bindings& bindings) {
  if (y.size() > DNNL_MAX_NDIMS) return std::nullopt;
  const Ints a = evaluate(left.shape, bindings);
  const Ints b = evaluate(right.shape, bindings);
  const Ints a_strides = evaluate(left.strides, bindings);
  const Ints b_strides = evaluate(right.strides, bindings);
  Layout source(a, types.source, a_strides);
  Layout weights(b, types.stored_weights, b_strides);
  // Batches that share their right operand are one taller product.
  const int64_t depth = a.back();
  if (element_count(b) == depth * b.back() && a_strides == strides_of(a)) {
    y = {element_count(y) / y.back(), y.back()};
    source = dense({y.front(), depth}, types.source);
    weights = Layout({depth, y.back()}, types.stored_weights, Ints(b_strides.end() - 2, b_strides.end()));
  }
  const Layout result = dense(y, types.result);
  const auto describe = [=](const Layout& chosen_weights,
                            const dnnl::primitive_attr& attributes) -> dnnl::primitive_desc {
    return dnnl::matmul::primitive_desc(cpu_engine(), source, chosen_weights, result, attributes, true);
  };
  return Problem{"matmul", source, weights, types.weights, result, types.weights != types.stored_weights, describe};
}

}  // namespace

const dnnl::engine& cpu_engine() {
  static const dnnl::engine engine(dnnl::engine::kind::cpu, 0);
  return engine;
}

std::optional<Problem> problem_of(const Node& anchor, const StoredOperand& source, const StoredOperand& weights,
                                  const ProblemTypes& types, const Bindings& bindings) {
  const Ints x = evaluate(source.shape, bindings);
  const Ints w = evaluate(weights.shape, bindings);
  const Ints y = evaluate(anchor.result().shape(), bindings);
  if (element_count(x) == 0 || element_count(w) == 0 || element_count(y) == 0) return std::nullopt;
  const auto* conv = anchor.op.as<Conv>();
  if (!conv) return product_problem(source, weights, y, types, bindings);
  return convolution_problem(*conv, is_transposed_convolution(anchor), x, w, y, types, bindings);
}

bool is_transposed_convolution(const Node& anchor) {
  const auto* conv = anchor.op.as<Conv>();
  return conv && element_count(conv->spacing) > 1;
}

Tensor reverse_taps(const Tensor& filter, const Ints& shape) {
  const int64_t depth = shape.back();
  const int64_t taps = element_count(std::span(shape).subspan(1, shape.size() - 2));
  Tensor reversed(filter.dtype(), shape);
  copy_strided({shape.front(), taps, depth}, filter, {(taps - 1) * depth, {taps * depth, -depth, 1}}, reversed,
               {0, {taps * depth, depth, 1}});
  return reversed;
}

}  // namespace ingot::cpu
