#include "backend/cpu/stored_operand.hpp"

#include <algorithm>

#include "ops/movement.hpp"

namespace ingot::cpu {

std::optional<StoredOperand> stored_operand(const Graph& body, Value operand) {
  const auto* transpose = operand.made_by<Transpose>();
  Value stored = transpose ? operand.operand(0) : operand;
  const Shape strides = strides_of(stored.shape());
  while (stored.made_by<Reshape>()) stored = stored.operand(0);
  const auto found = std::ranges::find(body.parameters(), stored);
  if (found == body.parameters().end()) return std::nullopt;
  return StoredOperand{static_cast<size_t>(found - body.parameters().begin()), operand.shape(),
                       transpose ? permuted(strides, transpose->perm) : strides};
}

}  // namespace ingot::cpu
