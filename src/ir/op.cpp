#include "ir/op.hpp"

namespace ingot {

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
