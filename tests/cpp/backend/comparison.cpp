#include "backend/comparison.hpp"

#include <algorithm>
#include <cmath>

namespace ingot::test {
namespace {

double tolerance(DType dtype, Precision precision) {
  if (precision == Precision::bf16) return 8 * tolerance(DType::f16, Precision::fp16);  // It has three bits less.
  if (dtype == DType::bf16) return 8e-3;                                                // One unit in its last place.
  if (dtype == DType::f16 || precision != Precision::fp32) return 3e-3;
  return dtype == DType::f64 ? 1e-12 : 1e-5;
}

}  // namespace

testing::AssertionResult is_close(const Tensor& actual, const Tensor& expected, Precision precision) {
  if (actual.bytes() == expected.bytes()) return testing::AssertionSuccess();
  const auto got = actual.to_vector<double>();
  const auto wanted = expected.to_vector<double>();
  const auto failure_at = [&](size_t i) {
    return testing::AssertionFailure() << format("element {} of {} is {}, not {}", i, expected.type(), got[i],
                                                 wanted[i]);
  };
  if (!is_float(expected.dtype())) {
    const auto* first_wrong_byte = std::ranges::mismatch(actual.bytes(), expected.bytes()).in1;
    return failure_at((first_wrong_byte - actual.data<char>()) / size_of(expected.dtype()));
  }

  double squared_error = 0;
  double squared_norm = 0;
  double largest_gap = 0;
  size_t worst = 0;
  for (size_t i = 0; i < got.size(); ++i) {
    if (!std::isfinite(got[i]) || !std::isfinite(wanted[i])) {
      if (got[i] != wanted[i] && !(std::isnan(got[i]) && std::isnan(wanted[i]))) return failure_at(i);
      continue;
    }
    const double gap = std::abs(got[i] - wanted[i]);
    squared_error += gap * gap;
    squared_norm += wanted[i] * wanted[i];
    if (gap > largest_gap) std::tie(largest_gap, worst) = std::pair(gap, i);
  }
  const double limit = tolerance(expected.dtype(), precision);
  if (squared_error <= limit * limit * squared_norm) return testing::AssertionSuccess();
  return failure_at(worst) << format("; the relative error is {:.3g}, above {}",
                                     std::sqrt(squared_error / squared_norm), limit);
}

}  // namespace ingot::test
