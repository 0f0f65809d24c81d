// Loops: unrolled where they are short, or else with their state spread over the values that a While op carries.
#include <algorithm>

#include "import/tf/list.hpp"
#include "import/tf/regions.hpp"
#include "ops/control_flow.hpp"

namespace ingot::tf {
namespace {

/// These two leave Builder's own loop from inside its callbacks.
struct Blocked : std::exception {
  explicit Blocked(Failed failed) : cause(failed) {}
  Failed cause;
};
struct FormChanged : std::exception {};

/// How one part of the state is carried. A tensor is one value, or two if complex. A list is one value once it is
/// stored, or else one for each separate item. Anything else cannot change.
struct Slot {
  Datum form;  ///< What holds on every turn.
  bool stores_list = false;
};

class LoopTranslator {
 public:
  LoopTranslator(Translator& t, Data initial, const Turn& condition, const Turn& body, const Invariants& invariants)
      : t_(t),
        b_(t.b),
        condition_(condition),
        body_(body),
        invariants_(invariants),
        initial_(settled(t, std::move(initial), invariants)),
        own_count_(initial_.size()) {
    append(initial_, t.variables.state());
  }

  Outcome build() && {
    try {
      const auto turns = count_turns();
      Data state = turns ? unrolled(*turns) : rolled();
      return {enter(state)};
    } catch (const Blocked& blocked) {
      enter(initial_);
      Data causes = survey(t_, [&] { return body_(Data(own_count_, blocked.cause)); });
      causes.push_back(blocked.cause);
      append(causes, initial_);
      return {.blocked = t_.failures.join(causes)};
    } catch (const Error&) {
      enter(initial_);
      throw;
    }
  }

 private:
  /// Gives the variables their part of the state, and returns the rest.
  Data enter(const Data& state) {
    t_.variables.set_state(std::span(state).subspan(own_count_));
    return {state.begin(), state.begin() + static_cast<std::ptrdiff_t>(own_count_)};
  }

  Data take_turn(const Turn& turn, const Data& state) {
    Outcome outcome = turn(enter(state));
    b_.checks.source = source_;
    if (outcome.blocked) throw Blocked(std::get<Failed>(*outcome.blocked));
    return std::move(outcome.outputs);
  }

  Value goes_on(const Data& state) {
    const Data verdict = take_turn(condition_, state);
    require(verdict.size() == 1, "its condition gives {} results", verdict.size());
    if (has_failed(verdict.front())) throw Blocked(std::get<Failed>(verdict.front()));
    if (!std::ranges::equal(t_.variables.state(), std::span(state).subspan(own_count_))) {
      refuse("a loop whose condition writes a variable");
    }
    return truth_of(b_, t_.tensor(verdict.front()));
  }

  Data next(const Data& state) {
    Data result = settled(t_, take_turn(body_, state), invariants_);
    require(result.size() == own_count_, "its body turns {} tensors into {}", own_count_, result.size());
    append(result, t_.variables.state());
    return result;
  }

  std::optional<size_t> count_turns() {
    const Translator::InRegion in_region(t_);
    Data state = initial_;
    return turns_to_unroll(b_, [&] { return goes_on(state); }, [&] { state = next(state); });
  }

  Data unrolled(size_t turns) {
    Data state = initial_;
    for (size_t turn = 0; turn < turns; ++turn) {
      goes_on(state);  // For its effects.
      state = next(state);
    }
    goes_on(state);
    return state;
  }

  /// Starts by assuming that no list changes and nothing fails, and starts again whenever the body says otherwise.
  Data rolled() {
    for (const Datum& datum : initial_) {
      const auto* list = std::get_if<List>(&datum);
      slots_.push_back({datum, list != nullptr && list->stored});
    }
    const auto condition = [&](const Values& values) {
      const Translator::InRegion in_region(t_);
      return goes_on(gathered(values));
    };
    const auto body = [&](const Values& values) {
      const Translator::InRegion in_region(t_);
      const Data before = gathered(values);
      const Data after = next(before);
      bool has_changed = false;
      for (size_t i = 0; i < slots_.size(); ++i) has_changed = widen(slots_[i], before[i], after[i]) || has_changed;
      if (has_changed) throw FormChanged();
      return spread(after);
    };
    while (true) {
      try {
        const Values initial = spread(initial_);
        return gathered(rolled_loop(b_, initial, condition, body));
      } catch (const FormChanged&) {
        continue;
      }
    }
  }

  Values spread(const Data& state) {
    Values values;
    for (size_t i = 0; i < slots_.size(); ++i) {
      if (std::holds_alternative<Value>(slots_[i].form)) values.push_back(std::get<Value>(state[i]));
      if (std::holds_alternative<ComplexParts>(slots_[i].form)) {
        const auto& [real, imag] = std::get<ComplexParts>(state[i]);
        values.insert(values.end(), {real, imag});
      }
      const auto* form = std::get_if<List>(&slots_[i].form);
      if (!form) continue;
      const List& list = std::get<List>(state[i]);
      if (slots_[i].stores_list) {
        values.push_back(stored(b_, list));
        continue;
      }
      for (const auto& [place, item] : form->items) {
        values.push_back(list.items.contains(place) ? list.items.at(place) : unset_item(b_, *form));
      }
    }
    return values;
  }

  Data gathered(const Values& values) const {
    Data state;
    auto value = values.begin();
    for (const Slot& slot : slots_) {
      Datum& datum = state.emplace_back(slot.form);
      if (std::holds_alternative<Value>(datum)) datum = *value++;
      if (std::holds_alternative<ComplexParts>(datum)) datum = ComplexParts{*value++, *value++};
      auto* list = std::get_if<List>(&datum);
      if (!list) continue;
      if (slot.stores_list) *list = stored_in(*list, *value++);
      for (auto& [place, item] : list->items) item = *value++;
    }
    return state;
  }

  /// Makes the slot's form hold after a turn too, and says whether it had to change.
  bool widen(Slot& slot, const Datum& before, const Datum& after) {
    if (before == after) return false;
    if (has_failed(before) || has_failed(after)) {
      slot.form = *t_.failures.join({before, after});
      return !has_failed(before);
    }
    if (std::holds_alternative<List>(before) && std::holds_alternative<List>(after)) {
      return widen_list(slot, scope_.outer_facts(std::get<List>(after)));
    }
    if (std::holds_alternative<ComplexParts>(before) && std::holds_alternative<ComplexParts>(after)) return false;
    const auto* x = std::get_if<Value>(&before);
    const auto* y = std::get_if<Value>(&after);
    if (x && y && have_same_kind(x->type(), y->type())) return false;
    slot.form = t_.failures.error(
        Error({.where = source_,
               .cause = x && y ? format("the loop turns {} into {}, and a rank cannot change", x->type(), y->type())
                               : "the loop changes a complex tensor, or swaps a variable or table for another",
               .fix = "make the loop's body give real tensors of the ranks that it takes"}));
    return true;
  }

  static bool widen_list(Slot& slot, const List& after) {
    const Slot old = slot;
    List& form = std::get<List>(slot.form);
    form.dtype = after.dtype;
    form.seen = common_shape(form.seen, after.seen);
    if (form.declared != after.declared) form.declared.reset();
    if (form.length != after.length) form.length.reset();
    const bool has_shape = form.seen && std::ranges::count(*form.seen, std::optional<Dim>()) == 0;
    slot.stores_list = slot.stores_list || form.stacked || after.stacked || after.stored || !form.length || !has_shape;
    if (slot.stores_list) {
      form.items.clear();
    } else {
      for (const auto& [place, item] : after.items) form.items.try_emplace(place);
    }
    return slot.form != old.form || slot.stores_list != old.stores_list;
  }

  Translator& t_;
  Builder& b_;
  const Turn& condition_;
  const Turn& body_;
  const Invariants& invariants_;
  Data initial_;
  size_t own_count_;  ///< The variables follow the loop's own state.
  SizeScope scope_{b_};
  std::string source_ = b_.checks.source;
  std::vector<Slot> slots_;
};

}  // namespace

Outcome loop_while(Translator& t, Data initial, const Turn& condition, const Turn& body, const Invariants& invariants) {
  return LoopTranslator(t, std::move(initial), condition, body, invariants).build();
}

}  // namespace ingot::tf
