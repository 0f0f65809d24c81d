#include "import/tf/variables.hpp"

#include <algorithm>

#include "ops/effects.hpp"

namespace ingot::tf {
namespace {

/// A table declares no shape, and a variable may leave its leading size open.
bool may_resize(const NodeDef& node) {
  const auto shapes = node.attribute("shape").shapes;
  return shapes.empty() || !shapes.front() || shapes.front()->empty() || shapes.front()->front() < 0;
}

}  // namespace

Datum& Variables::contents(Variable variable) {
  if (const auto found = contents_.find(key_of(variable)); found != contents_.end()) {
    if (std::holds_alternative<Failed>(found->second)) failures_->throw_if_any({found->second});
    return found->second;
  }
  const std::string where = format("variable '{}'", variable.node->name);
  if (!checkpoint_) {
    throw Error({.where = where,
                 .cause = "it has no value, because the graph is not frozen",
                 .fix = "freeze the variables into constants, or give the SavedModel folder instead"});
  }
  throw Error({.where = where,
               .cause = "loading the model gives it no value",
               .fix = "export the model with this variable saved in the checkpoint"});
}

void Variables::assign(Variable variable, const Datum& value) {
  const VariableKey key = key_of(variable);
  if (plan_ && !plan_->contains(key)) {
    needed_plan_.emplace(key, false);
    return;
  }
  const auto* other = std::get_if<Variable>(&value);
  contents_.insert_or_assign(key, other ? contents(*other) : value);
  nodes_[key] = variable.node;
}

Value Variables::tensor(Builder& b, const Datum& datum) {
  if (const auto* value = std::get_if<Value>(&datum)) return *value;
  if (const auto* variable = std::get_if<Variable>(&datum)) {
    Datum& held = contents(*variable);
    return std::get<Value>(held = tensor(b, held));
  }
  if (const auto* saved = std::get_if<Saved>(&datum); saved && checkpoint_) {
    return b.constant(checkpoint_->read(saved->key, saved->slice));
  }
  failures_->throw_if_any({datum});
  if (std::holds_alternative<ComplexParts>(datum)) {
    throw Error({.cause = "Ingot does not support complex numbers as outputs, or in variables or lists",
                 .fix = "pass tf.math.real and tf.math.imag of the tensor there instead"});
  }
  if (std::holds_alternative<List>(datum)) {
    throw Error({.cause = "it takes a TensorList as a tensor, which Ingot does not support",
                 .fix = "stack the list first, as TensorArray.stack() does"});
  }
  throw Error({.cause = "it needs a tensor that never gets a value", .fix = "name outputs on the branches that run"});
}

void Variables::begin_call(Builder& b, const StatePlan& plan) {
  plan_ = needed_plan_ = plan;
  for (const auto& [key, grows] : plan) {
    try {
      if (!contents_.contains(key)) {
        throw Error({.cause = "a variable is read before it is written, and loading the model gives it no value",
                     .fix = "export a SavedModel with every variable saved in its checkpoint"});
      }
      b.checks.source = format("variable '{}'", nodes_[key]->name);
      const ReadState read{format("{}:{}", nodes_[key]->name, reads_.size()), grows ? Shape{b.fresh_size()} : Shape()};
      const Value value = b.emit(read, {tensor(b, contents_[key])});
      contents_[key] = reads_[key] = value;
    } catch (const Error& error) {
      contents_[key] = failures_->error(error);
    }
  }
}

void Variables::write_back(Builder& b, const VariableKey& key, Value read) {
  b.checks.source = format("variable '{}'", nodes_[key]->name);
  const Value last = tensor(b, contents_[key]);
  require(have_same_kind(last.type(), read.type()), "a call turns it from {} into {}", read.type(), last.type());
  Shape shape = read.shape();
  if (!shape.empty() && shape.front() != last.shape().front()) {
    needed_plan_[key] = may_resize(*nodes_[key]);
    if (needed_plan_[key]) shape.front() = last.shape().front();
  }
  for (size_t axis = 0; axis < shape.size(); ++axis) {
    b.checks.equal(last.shape()[axis], shape[axis], "a call gives it an axis of size {}, where it has {}");
  }
  b.emit_all(WriteState{read.made_by<ReadState>()->key}, {b.reshape(last, shape)});
}

StatePlan Variables::end_call(Builder& b) {
  if (needed_plan_ != plan_) return needed_plan_;
  for (const auto& [key, read] : reads_) {
    try {
      write_back(b, key, read);
    } catch (const Error& error) {
      contents_[key] = failures_->error(error.at(b.checks.source));
    }
  }
  return needed_plan_;
}

Data Variables::state() const {
  Data data;
  for (const auto& [key, grows] : plan_.value_or(StatePlan())) data.push_back(contents_.at(key));
  return data;
}

void Variables::set_state(std::span<const Datum> state) {
  auto next = state.begin();
  for (const auto& [key, grows] : plan_.value_or(StatePlan())) contents_[key] = *next++;
}

}  // namespace ingot::tf
