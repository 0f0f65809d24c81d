// Layers with seeded weights, for the cases of several files.
#pragma once

#include <cmath>

#include "backend/harness.hpp"
#include "ops/spatial.hpp"

namespace ingot::test {

inline const WindowOptions same = {.padding = Padding::same_upper};
inline const WindowOptions halving = {.strides = {2, 2}, .padding = Padding::same_upper};

struct ConvolutionRow {
  std::string name;
  Shape image;  ///< Without the batch.
  Ints filter;
  WindowOptions window = {};
  int64_t groups = 1;
  Shape transposed_output = {};
};

/// Scaled so that the results are about as large as the inputs.
inline Value filter(Case& t, const Ints& shape, DType dtype = DType::f32) {
  const double limit = std::sqrt(3.0 * static_cast<double>(shape.front()) / static_cast<double>(element_count(shape)));
  return t.weight(shape, dtype, {-limit, limit});
}

inline Value biased(Case& t, Value x) { return t.b.add(x, t.weight({x.shape().back().value()}, x.dtype())); }

}  // namespace ingot::test
