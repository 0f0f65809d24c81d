#include "ir/type.hpp"

#include <algorithm>
#include <numeric>

namespace ingot {

std::string Type::text() const { return format("{}[{}]", dtype, fmt::join(shape, ", ")); }

Dim element_count(std::span<const Dim> shape) {
  return std::accumulate(shape.begin(), shape.end(), Dim(1), std::multiplies());
}

int64_t element_count(std::span<const int64_t> sizes) {
  return std::accumulate(sizes.begin(), sizes.end(), Dim(1), std::multiplies()).value();
}

bool is_static(const Shape& shape) { return std::ranges::all_of(shape, &Dim::is_constant); }

Shape to_shape(const Ints& sizes) { return {sizes.begin(), sizes.end()}; }

Ints evaluate(const Shape& shape, const Bindings& bindings) {
  Ints sizes;
  sizes.reserve(shape.size());
  for (const Dim& dim : shape) sizes.push_back(dim.evaluate(bindings));
  return sizes;
}

Ints first_integers(size_t count) {
  Ints integers(count);
  std::iota(integers.begin(), integers.end(), 0);
  return integers;
}

bool is_permutation(const Ints& perm, size_t rank) { return std::ranges::is_permutation(perm, first_integers(rank)); }

Ints inverse_permutation(const Ints& perm) {
  Ints inverse(perm.size());
  for (size_t i = 0; i < perm.size(); ++i) inverse[perm[i]] = static_cast<int64_t>(i);
  return inverse;
}

}  // namespace ingot
