// The ops that change part of a variable, or change it by arithmetic.
#include "import/tf/translator.hpp"
#include "ops/ordering.hpp"

namespace ingot::tf {
namespace {

/// Gives the variable that is input 0 the value that `updated` makes. A reference variable is also the result.
template <class Update>
Outcome update(Translator& t, TfNode& n, Update updated) {
  n.waive({"dtype", "use_locking"});
  if (const auto failed = t.failures.join(n.data())) return {.blocked = failed};
  const auto* target = std::get_if<Variable>(&n.datum(0));
  if (!target) return t.unsupported(n, "of something other than a variable");
  t.variables.assign(*target, updated());
  return {{*target}};
}

/// For an op that does to a variable what another op, with the same inputs, does to a tensor.
Outcome as_tensor_op(Translator& t, TfNode& n, std::string_view op) {
  const TfOp* row = find_tensor_op(op);
  return row ? update(t, n, [&] { return row->translate(t.b, n).front(); }) : t.unsupported(n);
}

template <Fn fn>
Outcome combine_whole(Translator& t, TfNode& n) {
  return update(t, n, [&] { return t.b.apply(fn, {n.input(0), n.input(1)}); });
}

template <Combine combine, bool negates = false>
Outcome scatter_rows(Translator& t, TfNode& n) {
  return update(t, n, [&] {
    return scatter(t.b, combine, n.input(0), {n.input(1)}, negates ? t.b.apply(Fn::neg, {n.input(2)}) : n.input(2));
  });
}

/// ResourceScatterNdAdd and ScatterNdAdd are TensorScatterAdd, and so on.
Outcome scatter_nd(Translator& t, TfNode& n) {
  const std::string_view op = n.definition().op;
  return as_tensor_op(t, n, format("TensorScatter{}", op.substr(op.find("Nd") + 2)));
}

Outcome assign_slice(Translator& t, TfNode& n) { return as_tensor_op(t, n, "TensorStridedSliceUpdate"); }

constexpr FlowOp rows[] = {
    {"AssignAdd", combine_whole<Fn::add>},
    {"AssignAddVariableOp", combine_whole<Fn::add>},
    {"AssignSub", combine_whole<Fn::sub>},
    {"AssignSubVariableOp", combine_whole<Fn::sub>},
    {"ResourceScatterAdd", scatter_rows<Combine::add>},
    {"ResourceScatterMax", scatter_rows<Combine::max>},
    {"ResourceScatterMin", scatter_rows<Combine::min>},
    {"ResourceScatterMul", scatter_rows<Combine::mul>},
    {"ResourceScatterNdAdd", scatter_nd},
    {"ResourceScatterNdMax", scatter_nd},
    {"ResourceScatterNdMin", scatter_nd},
    {"ResourceScatterNdSub", scatter_nd},
    {"ResourceScatterNdUpdate", scatter_nd},
    {"ResourceScatterSub", scatter_rows<Combine::add, true>},
    {"ResourceScatterUpdate", scatter_rows<Combine::replace>},
    {"ResourceStridedSliceAssign", assign_slice},
    {"ScatterAdd", scatter_rows<Combine::add>},
    {"ScatterNdAdd", scatter_nd},
    {"ScatterNdSub", scatter_nd},
    {"ScatterNdUpdate", scatter_nd},
    {"ScatterSub", scatter_rows<Combine::add, true>},
    {"ScatterUpdate", scatter_rows<Combine::replace>},
    {"StridedSliceAssign", assign_slice},
};

}  // namespace

std::span<const FlowOp> variable_update_ops() { return rows; }

}  // namespace ingot::tf
