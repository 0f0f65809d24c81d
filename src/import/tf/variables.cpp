#include "import/tf/variables.hpp"

namespace ingot::tf {

Datum& Variables::contents(Variable variable) {
  const auto found = contents_.find(variable.node);
  if (found != contents_.end() && !std::holds_alternative<Failed>(found->second)) return found->second;
  const std::string where = format("variable '{}'", variable.node->name);
  if (!checkpoint_) {
    throw Error({.where = where,
                 .cause = "it has no value, because the graph is not frozen",
                 .fix = "freeze the variables into constants, or give the SavedModel folder instead"});
  }
  throw Error({.where = where,
               .cause = found == contents_.end()
                            ? "loading the model gives it no value"
                            : "it is restored in slices, or set by ops that Ingot does not support",
               .fix = "export the model with this variable saved whole in the checkpoint"});
}

void Variables::assign(Variable variable, const Datum& value) {
  const auto* other = std::get_if<Variable>(&value);
  contents_.insert_or_assign(variable.node, other ? contents(*other) : value);
}

Value Variables::tensor(Builder& b, const Datum& datum) {
  if (const auto* value = std::get_if<Value>(&datum)) return *value;
  if (const auto* variable = std::get_if<Variable>(&datum)) {
    Datum& held = contents(*variable);
    return std::get<Value>(held = tensor(b, held));
  }
  if (const auto* saved = std::get_if<Saved>(&datum); saved && checkpoint_) {
    return b.constant(checkpoint_->read(saved->key));
  }
  throw Error({.cause = "it needs a tensor that never gets a value", .fix = "name outputs on the branches that run"});
}

}  // namespace ingot::tf
