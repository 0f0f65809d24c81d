#include "ops/window.hpp"

#include <algorithm>
#include <numeric>

#include "ops/elementwise.hpp"
#include "ops/movement.hpp"
#include "ops/reduction.hpp"
#include "ops/rules.hpp"

namespace ingot {
namespace {

void require_positive(const Ints& values, size_t count, std::string_view what) {
  const bool valid = std::ranges::all_of(values, [](int64_t value) { return value > 0 && value <= max_extent; });
  require(values.size() == count && valid, "the {} {} must be {} positive numbers", what, values, count);
}

Type windowed_type(const Window& window, const Inference& in, const Dim& channels) {
  const size_t rank = window.rank();
  require(in[0].rank() == rank + 2, "a window over {} axes does not fit {}", rank, in[0]);
  require_positive(window.kernel, rank, "kernel sizes");
  require_positive(window.strides, rank, "strides");
  require_positive(window.dilations, rank, "dilations");
  require(window.pads.size() == rank && window.output.size() == rank, "the padding does not fit {}", in[0]);
  Type result{in[0].dtype, {in[0].shape.front()}};
  for (size_t axis = 0; axis < rank; ++axis) {
    in.checks.non_negative(window.output[axis], "the input, of size {}, is too small for a window of {}",
                           {in[0].shape[axis + 1], window.span(axis)});
    result.shape.push_back(window.output[axis]);
  }
  result.shape.push_back(channels);
  return result;
}

/// Calls `visit(output pixel, tap, input pixel)`, each a row-major number, for every tap that meets an element.
template <class Visit>
void for_each_tap(const Window& window, const Ints& spacing, const Evaluation& in, Visit visit) {
  const Ints& input = in[0].shape();
  const Ints pads = evaluate(window.pads, in.bindings);
  Ints pixels = in.result_shape();
  pixels.pop_back();
  int64_t pixel = 0;
  for_each_index(pixels, [&](const Ints& out) {
    int64_t tap = 0;
    for_each_index(window.kernel, [&](const Ints& k) {
      int64_t source = out[0];
      bool inside = true;
      for (size_t axis = 0; axis < k.size(); ++axis) {
        const int64_t at = out[axis + 1] * window.strides[axis] + k[axis] * window.dilations[axis] - pads[axis];
        inside = inside && at >= 0 && at % spacing[axis] == 0 && at / spacing[axis] < input[axis + 1];
        source = source * input[axis + 1] + at / spacing[axis];
      }
      if (inside) visit(pixel, tap, source);
      ++tap;
    });
    ++pixel;
  });
}

}  // namespace

bool Window::always_meets(const Shape& input) const {
  return std::ranges::all_of(first_integers(std::ssize(kernel)), [&](int64_t axis) {
    const Dim reach = kernel[axis] - 1 - pads[axis];
    const Dim after = pad_after(axis, input[axis + 1]);
    return dilations[axis] == 1 && provably_non_negative(reach) && provably_non_negative(kernel[axis] - 1 - after) &&
           (provably_non_negative(input[axis + 1] - 1) || provably_non_negative(reach - after));
  });
}

Fields Conv::fields() {
  Fields all = window.fields();
  all.insert(all.end(), {{"groups", &groups}, {"spacing", &spacing}, {"widens", &widens}});
  return all;
}

Type Conv::infer(const Inference& in) const {
  const Type& filter = in[1];
  const DType dtype = product_dtype(in[0], filter, widens);
  require_same_rank(in[0], filter);
  require(widens || is_float(filter.dtype), "convolution is not defined on {}", filter.dtype);
  require(filter.rank() == window.rank() + 2 && is_static(filter.shape) &&
              std::equal(window.kernel.begin(), window.kernel.end(), filter.shape.begin() + 1),
          "the filter {} does not have the kernel size {}", filter, window.kernel);
  require(groups > 0 && filter.shape.front().value() % groups == 0, "{} filters do not divide into {} groups",
          filter.shape.front(), groups);
  require_positive(spacing, window.rank(), "strides");
  in.checks.equal(in[0].shape.back(), filter.shape.back() * groups,
                  "the input has {} channels but the filter expects {}");
  return {dtype, windowed_type(window, in, filter.shape.front()).shape};
}

Tensor Conv::evaluate(const Evaluation& in) const {
  const auto x = in[0].to_vector<double>();
  const auto filter = in[1].to_vector<double>();
  const int64_t outputs = in[1].shape().front();
  const int64_t depth = in[1].shape().back();
  const int64_t taps = element_count(window.kernel);
  Tensor result(DType::f64, in.result_shape());
  for_each_tap(window, spacing, in, [&](int64_t pixel, int64_t tap, int64_t source) {
    for (int64_t o = 0; o < outputs; ++o) {
      const double* values = x.data() + (source * groups + o / (outputs / groups)) * depth;
      const double* weights = filter.data() + (o * taps + tap) * depth;
      double& sum = result.data<double>()[pixel * outputs + o];
      sum = std::inner_product(values, values + depth, weights, sum);
    }
  });
  return result.cast(in.results.front().dtype);
}

Fields Pool::fields() {
  Fields all = window.fields();
  all.insert(all.begin(), {"fn", EnumField(&fn, fn_names)});
  return all;
}

Type Pool::infer(const Inference& in) const {
  require((fn == Fn::add || fn == Fn::max) && in[0].dtype != DType::boolean && in[0].rank() > 0,
          "{} cannot be pooled with {}", in[0], name_of(fn));
  return windowed_type(window, in, in[0].shape.back());
}

Tensor Pool::evaluate(const Evaluation& in) const {
  const Tensor x = in[0].cast(widest_dtype(in[0].dtype()));
  const int64_t channels = x.shape().back();
  Tensor result = expanded(identity_of(fn, x.dtype()).reshaped(Ints(x.shape().size(), 1)), in.result_shape());
  const ArrayFunction step = reference_function(fn, x.dtype());
  for_each_tap(window, Ints(window.rank(), 1), in, [&](int64_t pixel, int64_t /*tap*/, int64_t source) {
    accumulate(step, result, pixel * channels, x, source * channels, channels);
  });
  return result.cast(in[0].dtype());
}

}  // namespace ingot
