#pragma once

#include "ingot/array.hpp"

namespace ingot {

/// How far a result is from what it should be.
struct Difference {
  /// The relative L2 error of floats, or the share of other elements that differ. Infinite if shapes differ, or if NaN
  /// or infinity stand in other places.
  double size = 0;
  std::string text;  ///< It shows no element.
};

Difference difference(std::span<const double> actual, std::span<const double> expected);

/// Both are in host memory. Their types may differ, as long as both or neither hold numbers.
Difference difference(const Array& actual, const Array& expected);

}  // namespace ingot
