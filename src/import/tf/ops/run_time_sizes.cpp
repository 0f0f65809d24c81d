#include "import/tf/ops/run_time_sizes.hpp"

#include "ops/elementwise.hpp"
#include "ops/movement.hpp"

namespace ingot::tf {

Values entries_of(Builder& b, Value list) {
  const int64_t count = element_count(list.shape()).constant().value_or(-1);
  require(count >= 0 && count <= max_symbolic_elements, "{} is not a short list of fixed length", list.type());
  if (list.made_by<Reshape>() && is_static(list.operand(0).shape())) return entries_of(b, list.operand(0));
  Values entries;
  if (list.made_by<Cast>()) {
    for (const Value entry : entries_of(b, list.operand(0))) entries.push_back(b.cast(entry, list.dtype()));
  } else if (const auto* concat = list.made_by<Concat>(); concat && concat->axis == 0) {
    for (const Value part : list.node->inputs) std::ranges::copy(entries_of(b, part), std::back_inserter(entries));
  } else if (count == 1) {
    entries = {b.reshape(list, {})};
  } else {
    const Value flat = b.reshape(list, {count});
    for (int64_t i = 0; i < count; ++i) entries.push_back(b.reshape(b.narrow(flat, 0, i, 1), {}));
  }
  return entries;
}

Dim size_or_rest(const Dim& size, const Dim& rest) {
  if (!depends_on_data(size)) return size == -1 ? rest : size;
  // Anything below -1 stays negative, for the op to refuse.
  const Dim is_open = min(max(-size, 0), 1) - min(max(-size - 1, 0), 1);
  return size + is_open * (rest + 1);
}

Value zeros(Builder& b, DType dtype, const Shape& shape) {
  return b.broadcast_to(b.constant(Tensor(dtype, {})), shape);
}

}  // namespace ingot::tf
