#include "compiler/difference.hpp"

#include <algorithm>
#include <cmath>

#include "base/coded.hpp"
#include "precision/rows.hpp"

namespace ingot {
namespace {

constexpr double infinity = std::numeric_limits<double>::infinity();

/// Elements smaller than this are what rounding leaves of zero.
constexpr double least_typical_size = 1e-6;

std::vector<double> numbers_of(const Array& array) {
  return precision::view_of(is_coded(array.dtype()) ? array.as(DType::f32) : array).to_vector<double>();
}

template <class Elements>
Difference mismatches(const Elements& actual, const Elements& expected) {
  size_t count = 0;
  for (size_t i = 0; i < expected.size(); ++i) count += actual[i] == expected[i] ? 0 : 1;
  if (count == 0) return {0, "equal"};
  return {static_cast<double>(count) / static_cast<double>(expected.size()),
          format("{} of {} elements differ", count, expected.size())};
}

Difference largest_difference(std::span<const Array> actual, std::span<const Array> expected) {
  if (actual.size() != expected.size())
    return {infinity, format("it has {} items instead of {}", actual.size(), expected.size())};
  Difference largest{0, "equal"};
  for (size_t i = 0; i < actual.size(); ++i) {
    const Difference item = difference(actual[i], expected[i]);
    if (item.size > largest.size) largest = {item.size, format("{} in item {}", item.text, i)};
  }
  return largest;
}

}  // namespace

Difference difference(std::span<const double> actual, std::span<const double> expected) {
  if (actual.size() != expected.size()) return {infinity, "it has another number of elements"};
  double error = 0;
  double norm = 0;
  for (size_t i = 0; i < expected.size(); ++i) {
    if (std::isfinite(actual[i]) && std::isfinite(expected[i])) {
      error = std::hypot(error, actual[i] - expected[i]);
      norm = std::hypot(norm, expected[i]);
    } else if (actual[i] != expected[i] && !(std::isnan(actual[i]) && std::isnan(expected[i]))) {
      return {infinity, "NaN or infinity stands in other places"};
    }
  }
  if (error == 0) return {0, "equal"};
  const double relative = error / std::max(norm, least_typical_size * std::sqrt(expected.size()));
  return {relative, format("relative error {:.2g}", relative)};
}

Difference difference(const Array& actual, const Array& expected) {
  const auto kind_of = [](const Array& array) {
    return is_numeric(storage_of(array.dtype())) ? DType::f64 : array.dtype();
  };
  if (kind_of(actual) != kind_of(expected) || actual.shape() != expected.shape()) {
    return {infinity,
            format("it is {}{} instead of {}{}", actual.dtype(), actual.shape(), expected.dtype(), expected.shape())};
  }
  if (actual.dtype() == DType::list) return largest_difference(actual.items(), expected.items());
  if (actual.dtype() == DType::string) return mismatches(actual.strings(), expected.strings());
  if (is_float(actual.dtype()) || is_coded(actual.dtype())) return difference(numbers_of(actual), numbers_of(expected));
  // A double cannot tell large integers apart.
  if (is_integer(expected.dtype()))
    return mismatches(precision::view_of(actual).to_vector<int64_t>(),
                      precision::view_of(expected).to_vector<int64_t>());
  return mismatches(numbers_of(actual), numbers_of(expected));
}

}  // namespace ingot
