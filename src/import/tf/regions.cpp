#include "import/tf/regions.hpp"

#include <algorithm>

#include "import/tf/list.hpp"
#include "import/tf/ops/run_time_sizes.hpp"
#include "ops/control_flow.hpp"

namespace ingot::tf {
namespace {

Value with_invariant(Builder& b, Value x, const PartialShape& invariant) {
  if (!invariant || invariant->size() != x.rank()) return x;
  Shape shape = x.shape();
  for (size_t axis = 0; axis < shape.size(); ++axis) {
    const int64_t size = (*invariant)[axis];
    if (size < 0 || shape[axis].is_constant()) continue;
    b.checks.equal(std::exchange(shape[axis], size), size, "an axis has size {}, where the model expects {}");
  }
  return b.reshape(x, shape);
}

Outcome assuming(Translator& t, Value condition, bool truth, const Branch& branch) {
  const Restore assumptions(t.assumptions);
  t.assumptions[condition] = truth;
  return branch();
}

class BranchBuilder {
 public:
  BranchBuilder(Translator& t, Value condition, const Invariants& invariants)
      : t_(t), condition_(condition), invariants_(invariants), scope_(t.b), state_(t.variables.state()) {}

  Outcome build(const Branch& then_branch, const Branch& else_branch) && {
    const Values values = if_else(
        t_.b, condition_, [&] { return first(run(true, then_branch)); },
        [&] { return second(run(false, else_branch)); });
    t_.variables.set_state(state_);
    if (!blocked_.empty()) {
      append(blocked_, results_);
      return {.blocked = t_.failures.join(blocked_)};
    }
    for (size_t k = 0; k < passed_.size(); ++k) {
      const auto& [slot, type, part, is_needed] = passed_[k];
      if (is_needed) results_[slot] = with_value(results_[slot], part, values[k]);
    }
    t_.variables.set_state(std::span(results_).last(state_.size()));
    results_.resize(results_.size() - state_.size());
    return {results_};
  }

 private:
  using Part = Value ComplexParts::*;

  /// A result of the If op.
  struct Passed {
    size_t slot;
    Type type;
    Part part;  ///< Which one, if the slot is complex.
    bool is_needed = true;
  };

  static Datum with_value(Datum datum, Part part, Value value) {
    if (auto* parts = std::get_if<ComplexParts>(&datum)) {
      parts->*part = value;
      return datum;
    }
    const auto* list = std::get_if<List>(&datum);
    return list ? Datum(stored_in(*list, value)) : Datum(value);
  }

  Value value_of(const Datum& datum, Part part) {
    if (const auto* parts = std::get_if<ComplexParts>(&datum)) return parts->*part;
    if (const auto* list = std::get_if<List>(&datum)) return stored(t_.b, *list);
    return std::holds_alternative<Value>(datum) ? std::get<Value>(datum) : Value();
  }

  Data run(bool truth, const Branch& branch) {
    const Translator::InRegion in_region(t_);
    t_.variables.set_state(state_);
    Outcome outcome = assuming(t_, condition_, truth, branch);
    if (outcome.blocked) blocked_.push_back(*outcome.blocked);
    Data data = settled(t_, std::move(outcome.outputs), invariants_);
    append(data, t_.variables.state());
    return data;
  }

  Values first(Data data) {
    results_ = std::move(data);
    Values values;
    for (size_t slot = 0; slot < results_.size(); ++slot) {
      const auto pass = [&](Part part) {
        if (const Value value = value_of(results_[slot], part))
          passed_.push_back({slot, values.emplace_back(value).type(), part});
      };
      pass(&ComplexParts::real);
      if (std::holds_alternative<ComplexParts>(results_[slot])) pass(&ComplexParts::imag);
    }
    return values;
  }

  Values second(const Data& data) {
    require(!blocked_.empty() || data.size() == results_.size(), "its branches give different numbers of results");
    const Data firsts = results_;
    if (blocked_.empty()) {
      for (size_t slot = 0; slot < data.size(); ++slot) results_[slot] = merged(firsts[slot], data[slot]);
    } else {
      append(blocked_, data);
    }
    Values values;
    for (auto& [slot, type, part, is_needed] : passed_) {
      is_needed = blocked_.empty() && firsts[slot] != data[slot] && !has_failed(results_[slot]);
      values.push_back(blocked_.empty() && !has_failed(results_[slot]) ? value_of(data[slot], part) : stand_in(type));
    }
    return values;
  }

  Value stand_in(const Type& type) {
    return type.dtype == DType::list ? stored(t_.b, List{.length = 0}) : zeros(t_.b, type.dtype, Shape(type.rank(), 0));
  }

  /// What is known of a result, whichever branch gives it.
  Datum merged(const Datum& a, const Datum& b) {
    if (a == b) return a;
    if (const auto failed = t_.failures.join({a, b})) return *failed;
    if (std::holds_alternative<List>(a) && std::holds_alternative<List>(b)) {
      List list = scope_.outer_facts(std::get<List>(a));
      const List other = scope_.outer_facts(std::get<List>(b));
      if (!list.seen) list.dtype = other.dtype;
      list.seen = common_shape(list.seen, other.seen);
      if (list.declared != other.declared) list.declared.reset();
      if (list.length != other.length) list.length.reset();
      return list;
    }
    if (std::holds_alternative<ComplexParts>(a) && std::holds_alternative<ComplexParts>(b)) return a;
    const auto* x = std::get_if<Value>(&a);
    const auto* y = std::get_if<Value>(&b);
    if (x && y && have_same_kind(x->type(), y->type())) return a;
    return t_.failures.error(
        Error({.where = source_,
               .cause = x && y ? format("one branch gives {} and the other {}, and a rank cannot depend on data",
                                        x->type(), y->type())
                               : "its branches give different variables, tables or complex tensors",
               .fix = "make both branches give real tensors of one rank"}));
  }

  Translator& t_;
  Value condition_;
  const Invariants& invariants_;
  SizeScope scope_;
  Data state_;
  std::string source_ = t_.b.checks.source;
  Data results_;
  Data blocked_;
  std::vector<Passed> passed_;
};

}  // namespace

Value truth_of(Builder& b, Value x) {
  if (x.rank() > 0) return b.less(0, b.size_value(element_count(x.shape()), DType::i64));
  if (x.dtype() == DType::string) refuse("a string as a condition");
  return b.cast(x, DType::boolean);
}

Outcome branch_on(Translator& t, Value condition, const Branch& then_branch, const Branch& else_branch,
                  const Invariants& invariants) {
  if (const auto truth = t.decided(condition)) return *truth ? then_branch() : else_branch();
  return BranchBuilder(t, condition, invariants).build(then_branch, else_branch);
}

Outcome guard_on(Translator& t, Value condition, const Branch& then_branch, const Branch& else_branch) {
  if (t.decided(condition) == true) return then_branch();
  const Outcome asserted = assuming(t, condition, false, else_branch);
  if (asserted.blocked) return asserted;
  Outcome outcome = assuming(t, condition, true, then_branch);
  // The graph waits for the assertion by waiting for this copy of the condition.
  if (!asserted.guards.empty()) std::ranges::replace(outcome.outputs, Datum(condition), Datum(asserted.guards.front()));
  return outcome;
}

Data survey(Translator& t, const Branch& work) {
  const Data state = t.variables.state();
  Data found;
  Graph scratch;
  t.b.inside(scratch, [&] {
    const Translator::InRegion in_region(t);
    Outcome outcome = work();
    found = outcome.blocked ? Data{*outcome.blocked} : std::move(outcome.outputs);
    std::erase_if(found, std::not_fn(has_failed));
  });
  t.variables.set_state(state);
  return found;
}

Data settled(Translator& t, Data data, const Invariants& invariants) {
  for (size_t i = 0; i < data.size(); ++i) {
    const auto* variable = std::get_if<Variable>(&data[i]);
    if (variable && variable->node->op.starts_with("Variable")) data[i] = t.tensor(data[i]);
    auto* value = std::get_if<Value>(&data[i]);
    if (value && i < invariants.size()) *value = with_invariant(t.b, *value, invariants[i]);
  }
  return data;
}

bool SizeScope::is_outer(const Dim& size) const {
  bool is_older = true;
  size.for_each_symbol([&](const Atom& symbol) {
    // Builder numbers the symbols that it makes.
    const auto age = [](const std::string& name) { return std::pair(name.size(), std::string_view(name)); };
    is_older = is_older && (!symbol.text.starts_with('$') || age(symbol.text) < age(mark_));
  });
  return is_older;
}

List SizeScope::outer_facts(List list) const {
  const auto forget_inner = [&](std::optional<Dim>& size) {
    if (size && !is_outer(*size)) size.reset();
  };
  forget_inner(list.length);
  if (list.seen) std::ranges::for_each(*list.seen, forget_inner);
  if (list.declared) std::ranges::for_each(*list.declared, forget_inner);
  return list;
}

}  // namespace ingot::tf
