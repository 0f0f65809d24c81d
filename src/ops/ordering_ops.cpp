#include "ops/ordering_ops.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "ops/elementwise.hpp"
#include "ops/movement.hpp"
#include "ops/reduction.hpp"
#include "ops/rules.hpp"
#include "ops/suppression.hpp"

namespace ingot {
namespace {

void require_defined(Combine combine, DType dtype) {
  const bool is_arithmetic = combine == Combine::add || combine == Combine::mul;
  const Domain domain = combine == Combine::log_add_exp ? Domain::floats
                        : is_arithmetic                 ? Domain::numbers
                                                        : Domain::any;
  require(contains(domain, dtype), "{} is not defined on {}", combine_names[static_cast<size_t>(combine)], dtype);
}

void log_add_exp(int64_t count, const void* const* operands, void* result) {
  for (int64_t i = 0; i < count; ++i) {
    static_cast<double*>(result)[i] = ordering::combined<Combine::log_add_exp>(
        static_cast<const double*>(operands[0])[i], static_cast<const double*>(operands[1])[i]);
  }
}

/// The scalar function for add, mul, min or max. It is max for log_add_exp, which has the same identity.
Fn function_of(Combine combine) {
  return combine == Combine::add   ? Fn::add
         : combine == Combine::mul ? Fn::mul
         : combine == Combine::min ? Fn::min
                                   : Fn::max;
}

/// For any way but `replace`, on the widest type of a kind.
ArrayFunction reference_function(Combine combine, DType dtype) {
  return combine == Combine::log_add_exp ? log_add_exp : reference_function(function_of(combine), dtype);
}

/// A copy that may be written.
Tensor copy_as(DType dtype, const Tensor& x) {
  const Tensor converted = x.cast(dtype);
  Tensor copy(dtype, x.shape());
  std::ranges::copy(converted.bytes(), copy.data<char>());
  return copy;
}

/// The elements in a type that holds every number exactly.
std::vector<long double> exact_values(const Tensor& x) {
  const auto widened = [](const auto& values) { return std::vector<long double>(values.begin(), values.end()); };
  if (is_float(x.dtype())) return widened(x.to_vector<double>());
  return x.dtype() == DType::u64 ? widened(x.to_vector<std::uint64_t>()) : widened(x.to_vector<int64_t>());
}

}  // namespace

Tensor identity_of(Combine combine, DType dtype) { return identity_of(function_of(combine), dtype); }

Type Scatter::infer(const Inference& in) const {
  require(in[0].rank() == 2 && in[1].rank() == 1 && in[2].rank() == 2, "{} cannot be scattered into {} by {}", in[2],
          in[0], in[1]);
  require(in[1].dtype == DType::i32 || in[1].dtype == DType::i64, "the indices are {} but must be int32 or int64",
          in[1].dtype);
  require(combine != Combine::log_add_exp, "a scatter cannot combine by log_add_exp");
  require_same_dtype(in[0], in[2]);
  require_defined(combine, in[0].dtype);
  in.checks.equal(in[1].shape[0], in[2].shape[0], "there are {} indices for {} updates");
  in.checks.equal(in[2].shape[1], in[0].shape[1], "updates of {} elements cannot go into rows of {}");
  return in[0];
}

Tensor Scatter::evaluate(const Evaluation& in) const {
  const DType dtype = widest_dtype(in[0].dtype());
  Tensor result = copy_as(dtype, in[0]);
  if (result.size() == 0) return in.blank_result();
  const Tensor updates = in[2].cast(dtype);
  const int64_t width = result.shape()[1];
  const Ints indices = in[1].to_vector<int64_t>();
  for (int64_t i = 0; i < std::ssize(indices); ++i) {
    if (indices[i] < 0 && skips_negative) continue;
    if (indices[i] < 0 || indices[i] >= result.shape()[0]) throw index_out_of_range({});
    if (combine == Combine::replace) {
      copy_strided({width}, updates, {i * width, {1}}, result, {indices[i] * width, {1}});
    } else {
      accumulate(reference_function(combine, dtype), result, indices[i] * width, updates, i * width, width);
    }
  }
  return result.cast(in[0].dtype());
}

Type Scan::infer(const Inference& in) const {
  require_axis(axis, in[0]);
  require(combine != Combine::replace, "a scan cannot combine by replacing");
  require_defined(combine, in[0].dtype);
  return in[0];
}

Tensor Scan::evaluate(const Evaluation& in) const {
  Tensor result = copy_as(widest_dtype(in[0].dtype()), in[0]);
  const ArrayFunction step = reference_function(combine, result.dtype());
  const int64_t stride = strides_of(result.shape())[axis];
  for (int64_t i = 0; i < result.size(); ++i) {
    if (i / stride % result.shape()[axis] > 0) accumulate(step, result, i, result, i - stride);
  }
  return result.cast(in[0].dtype());
}

Type TopK::infer(const Inference& in) const {
  require(in[0].rank() > 0 && is_numeric(in[0].dtype) && k.size() == 1, "{} cannot be sorted", in[0]);
  Type result{DType::i32, in[0].shape};
  const Dim length = std::exchange(result.shape.back(), k.front());
  in.checks.non_negative(k.front(), "k is {}, but cannot be negative", k);
  in.checks.non_negative(length - k.front(), "k is {}, but the axis has only {} elements", {k.front(), length});
  return result;
}

Tensor TopK::evaluate(const Evaluation& in) const {
  const std::vector<long double> x = exact_values(in[0]);
  const auto is_less = [](long double a, long double b) { return a < b || (std::isnan(b) && !std::isnan(a)); };
  Tensor result = in.blank_result();
  const int64_t count = result.shape().back();
  std::vector<int> places(in[0].shape().back());
  for (int64_t row = 0; row * count < result.size(); ++row) {
    const long double* values = x.data() + row * std::ssize(places);
    std::iota(places.begin(), places.end(), 0);
    std::ranges::stable_sort(
        places, [&](int a, int b) { return greatest ? is_less(values[b], values[a]) : is_less(values[a], values[b]); });
    std::copy_n(places.begin(), count, result.data<int>() + row * count);
  }
  return result;
}

Type SearchSorted::infer(const Inference& in) {
  require_same_dtype(in[0], in[1]);
  require_same_rank(in[0], in[1]);
  require(in[0].rank() > 0 && is_numeric(in[0].dtype), "{} cannot be searched", in[0]);
  for (size_t axis = 0; axis + 1 < in[0].rank(); ++axis) {
    in.checks.equal(in[0].shape[axis], in[1].shape[axis], "{} sorted rows do not match {} rows of values");
  }
  return {DType::i32, in[1].shape};
}

Tensor SearchSorted::evaluate(const Evaluation& in) const {
  const std::vector<long double> sorted = exact_values(in[0]);
  const std::vector<long double> values = exact_values(in[1]);
  const int64_t length = in[0].shape().back();
  Tensor result = in.blank_result();
  for (int64_t i = 0; i < result.size(); ++i) {
    const std::span row(sorted.data() + i / result.shape().back() * length, length);
    const auto found =
        after_equal ? std::ranges::upper_bound(row, values[i]) : std::ranges::lower_bound(row, values[i]);
    result.data<int>()[i] = static_cast<int>(found - row.begin());
  }
  return result;
}

Type FirstEqualStrings::infer(const Inference& in) {
  require(in[0].dtype == DType::string && in[0].rank() == 2, "{} is not a matrix of strings", in[0]);
  return {DType::i32, {in[0].shape[0]}};
}

Tensor FirstEqualStrings::evaluate(const Evaluation& in) {
  const int64_t width = in[0].shape()[1];
  Tensor result = in.blank_result();
  std::map<std::vector<std::string_view>, int> first_places;
  for (int i = 0; i < result.size(); ++i) {
    const auto row = in[0].strings().subspan(i * width, width);
    result.data<int>()[i] = first_places.try_emplace({row.begin(), row.end()}, i).first->second;
  }
  return result;
}

bool is_ordering_op(const Op& op) {
  return op.is<Scatter>() || op.is<Scan>() || op.is<TopK>() || op.is<SearchSorted>() || op.is<Suppress>();
}

}  // namespace ingot
