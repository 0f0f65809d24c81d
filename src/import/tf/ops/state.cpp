// Constants, placeholders, variables, and the ops that pass them on unchanged.
#include "import/tf/format/tensor_proto.hpp"
#include "import/tf/translator.hpp"

namespace ingot::tf {
namespace {

/// The last element, of `parts` numbers, is repeated while the model runs if the file did not write it out.
Value written_out(Builder& b, const StoredConstant& stored, int64_t parts) {
  const Value listed = b.constant(stored.listed);
  if (stored.listed.shape() == stored.shape) return listed;
  const Value rows = b.reshape(listed, {-1, parts});
  const Dim before = rows.shape().front() - 1;
  const Value repeats =
      b.broadcast_to(b.narrow(rows, 0, before, 1), {element_count(stored.shape) / parts - before, parts});
  return b.reshape(before == 0 ? repeats : b.concat({b.narrow(rows, 0, 0, before), repeats}, 0),
                   to_shape(stored.shape));
}

Outcome constant(Translator& t, TfNode& n) {
  n.waive({"dtype"});
  if (const auto pairs = decode_complex_tensor(n.tensor("value"), t.source().owner)) {
    const Values parts = t.b.split(written_out(t.b, *pairs, 2), -1, {1, 1});
    return {{ComplexParts{t.b.squeeze(parts[0], {-1}), t.b.squeeze(parts[1], {-1})}}};
  }
  return {{written_out(t.b, decode_tensor(n.tensor("value"), t.source().owner), 1)}};
}

/// A failed input stops the node too, or a control edge from it would lose the failure.
Outcome identity(Translator& t, TfNode& n) { return {n.data(), t.failures.join(n.data())}; }

Outcome placeholder(Translator& /*t*/, TfNode& n) {
  throw Error({.cause = "the outputs need it, but it is not one of the inputs",
               .fix = format("add '{}' to the input names", n.definition().name)});
}

Outcome placeholder_with_default(Translator& t, TfNode& n) {
  n.waive({"dtype", "shape"});
  return identity(t, n);
}

Outcome variable(Translator& /*t*/, TfNode& n) {
  n.waive({"allowed_devices", "container", "debug_name", "dtype", "shape", "shared_name"});
  return {{Variable{&n.definition()}}};
}

Outcome read_variable(Translator& t, TfNode& n) {
  n.waive({"dtype"});
  if (const auto failed = t.failures.join(n.data())) return {.blocked = failed};
  return {{n.input(0)}};
}

Outcome prevent_gradient(Translator& t, TfNode& n) {
  n.waive({"message"});
  return identity(t, n);
}

Outcome is_initialized(Translator& t, TfNode& n) {
  n.waive({"dtype"});
  const auto* target = std::get_if<Variable>(&n.datum(0));
  if (!target) return t.unsupported(n, "of something other than a variable");
  return {{t.b.scalar(t.variables.has_value(*target) ? 1 : 0, DType::boolean)}};
}

Outcome assign(Translator& t, TfNode& n) {
  n.waive({"dtype", "use_locking", "validate_shape"});
  const auto* target = std::get_if<Variable>(&n.datum(0));
  if (!target) return t.unsupported(n, "of something other than a variable");
  t.variables.assign(*target, n.datum(1));
  return {{*target}};
}

/// Only the keys matter: the file name is always that of the model's own checkpoint.
Outcome restore(Translator& t, TfNode& n) {
  n.waive({"dtypes"});
  if (!t.is_loading()) return t.unsupported(n);
  const Names keys = n.constant_strings(1, "the keys");
  const Names slices = n.constant_strings(2, "the slices");
  require(keys.size() == slices.size(), "it has {} keys for {} slices", keys.size(), slices.size());
  Data outputs;
  for (size_t i = 0; i < keys.size(); ++i) {
    outputs.emplace_back(Saved{std::string(checked_name(keys[i])), std::string(checked_name(slices[i]))});
  }
  return {outputs};
}

constexpr FlowOp rows[] = {
    {"Assign", assign},
    {"AssignVariableOp", assign},
    {"Const", constant},
    {"DeepCopy", identity},
    {"DisableCopyOnRead", [](Translator&, TfNode&) { return Outcome{}; }},
    {"GuaranteeConst", identity},
    {"Identity", identity},
    {"IdentityN", identity},
    {"IsVariableInitialized", is_initialized},
    {"Placeholder", placeholder},
    {"PlaceholderV2", placeholder},
    {"PlaceholderWithDefault", placeholder_with_default},
    {"PreventGradient", prevent_gradient},
    {"ReadVariableOp", read_variable},
    {"RefIdentity", identity},
    {"RestoreV2", restore},
    {"Snapshot", identity},
    {"StopGradient", identity},
    {"VarHandleOp", variable},
    {"VarIsInitializedOp", is_initialized},
    {"Variable", variable},
    {"VariableV2", variable},
};

}  // namespace

std::span<const FlowOp> state_ops() { return rows; }

}  // namespace ingot::tf
