#include "import/onnx/rows/run_time_sizes.hpp"

#include "ops/movement.hpp"

namespace ingot::onnx {

Shape counts_of(Builder& b, Value counts) {
  const int64_t length = element_count(counts.shape()).constant().value_or(max_extent);
  if (contents_of(counts) || length > max_symbolic_elements) return b.sizes_of(counts);
  Shape sizes;
  for (int64_t i = 0; i < length; ++i) sizes.push_back(b.count_of(element_of(b, counts, i)));
  return sizes;
}

Value element_of(Builder& b, Value vector, int64_t place) {
  if (vector.rank() == 1 && is_static(vector.shape()) && vector.made_by<Concat>()) {
    for (const Value part : vector.node->inputs) {
      const int64_t length = part.shape().front().value();
      if (place < length) return element_of(b, part, place);
      place -= length;
    }
  }
  return b.reshape(b.narrow(b.reshape(vector, {-1}), 0, place, 1), {});
}

}  // namespace ingot::onnx
