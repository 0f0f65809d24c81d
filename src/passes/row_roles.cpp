#include "passes/row_roles.hpp"

#include <algorithm>
#include <unordered_map>

#include "ops/effects.hpp"
#include "ops/elementwise.hpp"
#include "ops/lists.hpp"
#include "ops/movement.hpp"
#include "ops/reduction.hpp"
#include "ops/regions.hpp"
#include "passes/row_axes.hpp"

namespace ingot {
namespace {

using Kind = RowRole::Kind;

bool is_shared(const RowRole& role) { return role.kind == Kind::shared; }
bool is_extreme(const RowRole& role) { return role.kind == Kind::least || role.kind == Kind::greatest; }
Kind opposite(Kind extreme) { return extreme == Kind::least ? Kind::greatest : Kind::least; }

/// Finds the roles of one node's results.
class NodeRule {
 public:
  NodeRule(const Node& node, RowRoles operands, const RowCount& count)
      : node_(node), op_(node.op), operands_(std::move(operands)), count_(count) {}

  RowRoles results() const {
    RowRoles roles = op_.is<If>() || op_.is<While>() ? of_regions() : RowRoles(node_.types.size(), of_plain_op());
    for (size_t i = 0; i < roles.size(); ++i) {
      const Type& type = node_.types[i];
      if (type.dtype == DType::list) continue;
      need(roles[i].kind == Kind::rows ? count_.axis_in(type.shape) == roles[i].axis : !count_.enters(type.shape));
    }
    return roles;
  }

 private:
  void need(bool fact) const {
    if (!fact) throw RowsMixed(node_);
  }
  template <class T>
  T needed(std::optional<T> value) const {
    if (!value) throw RowsMixed(node_);
    return *std::move(value);
  }

  bool has_count_in_fields() const {
    return std::ranges::any_of(op_.fields(), [&](const Field& field) {
      Shape* const* sizes = std::get_if<Shape*>(&field.value);
      const bool is_result_shape = field.name == "shape" || field.name == "sizes";
      return sizes && !is_result_shape && count_.enters(**sizes);
    });
  }

  RowRole of_plain_op() const {
    if (op_.nature() == Nature::effect) return of_effect();
    need(!has_count_in_fields());
    if (const std::optional<RowRole> role = of_list_op()) return *role;
    const Shape& shape = node_.types.front().shape;
    if (!count_.enters(shape)) return std::ranges::all_of(operands_, is_shared) ? RowRole() : of_extreme();
    need(op_.defines().empty());
    const size_t axis = needed(count_.axis_in(shape));
    return op_.is<Reshape>() ? of_reshape(axis) : along(axis);
  }

  /// State and random seeds differ from one call to the next.
  RowRole of_effect() const {
    if (const auto* require = op_.as<Require>()) {
      need(count_.holds_for_fewer(require->margin_and_values.front()));
    } else {
      need(op_.is<Assert>() && (is_shared(operands_[0]) || operands_[0].kind == Kind::least));
    }
    return {};
  }

  RowRole along(size_t axis) const {
    const OperandAxes beside = needed(axes_beside(node_, axis));
    const Dim size = count_.unified(node_.result().shape()[axis]);
    std::optional<Dim> rounds;
    for (size_t i = 0; i < operands_.size(); ++i) {
      const RowRole& operand = operands_[i];
      const Shape& shape = node_.inputs[i].shape();
      if (is_shared(operand)) {
        if (const std::optional<size_t> own = beside[i]) need(shape[*own] == 1);
        continue;
      }
      need(operand.kind == Kind::rows && beside[i] == operand.axis && count_.unified(shape[operand.axis]) == size);
      need(!rounds || rounds == operand.rounds);
      rounds = operand.rounds;
    }
    return {Kind::rows, axis, rounds.value_or(1)};
  }

  /// In memory order, as many blocks must come before the rows as did in the operand.
  RowRole of_reshape(size_t axis) const {
    const RowRole& operand = operands_[0];
    need(operand.kind == Kind::rows);
    const auto blocks_before = [&](Value x, size_t end) {
      return count_.unified(element_count(std::span(x.shape()).first(end)));
    };
    const auto quotient = [&](const Dim& whole, const Dim& part) {
      const Dim result = whole == part ? 1 : whole / part;
      need(result * part == whole);
      return result;
    };
    const Value x = node_.inputs[0];
    const Value y = node_.result();
    const Dim rounds = quotient(blocks_before(x, operand.axis) * operand.rounds, blocks_before(y, axis));
    quotient(count_.unified(y.shape()[axis]), rounds * count_.rows());
    return {Kind::rows, axis, rounds};
  }

  /// The steps from rows to a test that all of them pass, such as max(ids) < 24.
  RowRole of_extreme() const {
    if (const auto* reduce = op_.as<Reduce>()) {
      need(reduce->fn == Fn::min || reduce->fn == Fn::max);
      const Kind kind = reduce->fn == Fn::min ? Kind::least : Kind::greatest;
      need(operands_[0].kind == Kind::rows || operands_[0].kind == kind);
      return {kind};
    }
    const RowRole& first = operands_.front();
    const RowRole& last = operands_.back();
    const RowRole& extreme = is_shared(first) ? last : first;
    need(is_extreme(extreme));
    if (op_.is<Reshape>()) return extreme;
    need(op_.is<Map>());
    const Fn fn = op_.as<Map>()->fn;
    if (fn == Fn::logical_not) return {opposite(extreme.kind)};
    const bool is_alone = is_shared(first) || is_shared(last);
    if (fn == Fn::less || fn == Fn::less_equal) {
      need(is_alone);
      return {is_shared(first) ? extreme.kind : opposite(extreme.kind)};
    }
    need(fn == (extreme.kind == Kind::least ? Fn::min : Fn::max) && (is_alone || first == last));
    return extreme;
  }

  /// The role of a value that is one or the other.
  RowRole either(const RowRole& a, const RowRole& b) const {
    need(a == b || a.kind == Kind::blank || b.kind == Kind::blank);
    const RowRole& role = a.kind == Kind::blank ? b : a;
    need(!is_extreme(role));
    return role;
  }

  std::optional<RowRole> of_list_op() const {
    if (op_.is<EmptyList>()) return RowRole{Kind::blank};
    if (operands_.empty() || node_.inputs[0].dtype() != DType::list) return std::nullopt;
    RowRole list = operands_[0];
    for (size_t i = 1; i < operands_.size(); ++i) {
      if (becomes_item(op_, i)) {
        list = either(list, operands_[i]);
      } else {
        need(is_shared(operands_[i]));
      }
    }
    if (node_.result().dtype() == DType::list) return list;
    if (!op_.is<GetItem>() && !op_.is<JoinList>()) return RowRole();
    if (list.kind == Kind::blank) {
      const std::optional<size_t> axis = count_.axis_in(node_.result().shape());
      return axis ? RowRole{Kind::rows, *axis} : RowRole();
    }
    if (const auto* join = op_.as<JoinList>(); join && list.kind == Kind::rows) {
      need(join->stacks || list.axis > 0);
      list.axis += join->stacks ? 1 : 0;
    }
    return list;
  }

  /// All rows must take the same branch, and as many turns.
  RowRoles of_regions() const {
    if (const auto* branch = op_.as<If>()) {
      need(is_shared(operands_[0]));
      const RowRoles arguments(operands_.begin() + 1, operands_.end());
      RowRoles roles = output_roles(*branch->then_region, arguments, count_);
      const RowRoles others = output_roles(*branch->else_region, arguments, count_);
      for (size_t i = 0; i < roles.size(); ++i) roles[i] = either(roles[i], others[i]);
      return roles;
    }
    const While& loop = *op_.as<While>();
    RowRoles state = operands_;
    for (RowRoles previous; previous != state;) {
      previous = state;
      const RowRoles next = output_roles(*loop.body, state, count_);
      for (size_t i = 0; i < next.size(); ++i) state[i] = either(state[i], next[i]);
    }
    need(is_shared(output_roles(*loop.condition, state, count_).front()));
    state.resize(node_.types.size());
    return state;
  }

  const Node& node_;
  const Op& op_;
  RowRoles operands_;
  const RowCount& count_;
};

}  // namespace

Dim RowCount::unified(const Dim& size) const {
  if (size.is_constant()) return size;
  return size.substitute([&](const Atom& symbol) {
    return std::ranges::count(symbols_, symbol.text, &Dim::text) > 0 ? std::optional(rows_) : std::nullopt;
  });
}

bool RowCount::enters(std::span<const Dim> sizes) const {
  return std::ranges::any_of(sizes, [&](const Dim& size) { return unified(size).depends_on(rows_); });
}

std::optional<size_t> RowCount::axis_in(const Shape& shape) const {
  std::optional<size_t> found;
  for (size_t axis = 0; axis < shape.size(); ++axis) {
    const Dim size = unified(shape[axis]);
    if (!size.depends_on(rows_)) continue;
    const std::optional<Dim> each = size.stride_of(rows_);
    if (found || !each || *each * rows_ != size) return std::nullopt;
    found = axis;
  }
  return found;
}

bool RowCount::holds_for_fewer(const Dim& margin) const {
  const Dim own = unified(margin);
  if (!own.depends_on(rows_) || provably_non_negative(own)) return true;
  const std::optional<Dim> slope = own.stride_of(rows_);
  return slope && (provably_non_negative(-*slope) || *slope * rows_ == own);
}

RowRoles output_roles(const Graph& graph, const RowRoles& parameters, const RowCount& count) {
  std::unordered_map<Value, RowRole> roles;
  const auto roles_of = [&](const Values& values) {
    RowRoles found;
    for (const Value& value : values) found.push_back(roles.at(value));
    return found;
  };
  for (size_t i = 0; i < parameters.size(); ++i) roles[graph.parameters()[i]] = parameters[i];
  for (const auto& node : graph.nodes()) {
    if (node->op.is<Parameter>()) continue;
    const RowRoles results = NodeRule(*node, roles_of(node->inputs), count).results();
    for (size_t i = 0; i < results.size(); ++i) roles[node->result(i)] = results[i];
  }
  return roles_of(graph.outputs);
}

}  // namespace ingot
