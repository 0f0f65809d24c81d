#include "ir/op.hpp"

#include <cstring>

namespace ingot {

ItemMemory& host_memory() {
  static struct : ItemMemory {
    Tensor zeros(DType dtype, Ints shape) override { return {dtype, std::move(shape)}; }
    void copy(void* to, const void* from, size_t bytes) override { std::memcpy(to, from, bytes); }
  } memory;
  return memory;
}

Tensors Op::evaluate(const Evaluation& evaluation) const {
  Tensors results = self_->evaluate(evaluation);
  for (Tensor& result : results) {
    if (result.dtype() != DType::string) continue;
    for (const Tensor& input : evaluation.inputs) {
      if (!is_numeric(input.dtype()) && input.data() != result.data()) result.retain(input.owner());
    }
  }
  return results;
}

Shape Op::defines() const {
  if (nature() == Nature::kernel) return {};
  for (const Field& field : fields()) {
    if (field.name == "defines") return *std::get<Shape*>(field.value);
  }
  return {};
}

const Type& Inference::operator[](size_t i) const {
  require(i < inputs.size(), "the op needs at least {} inputs but has {}", i + 1, inputs.size());
  return inputs[i];
}

Op Op::edited(const std::function<void(const Fields&)>& edit) const {
  Op copy = *this;
  copy.self_ = self_->clone();
  edit(copy.self_->fields());
  return copy;
}

}  // namespace ingot
