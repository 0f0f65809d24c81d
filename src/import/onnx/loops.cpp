#include "import/onnx/loops.hpp"

#include <algorithm>

#include "import/onnx/branches.hpp"
#include "ops/control_flow.hpp"
#include "ops/lists.hpp"

namespace ingot::onnx {
namespace {

constexpr int max_turns_taken_apart = 2;

/// Leaves a loop's body, which must be built again for state of other forms.
struct Misfit : std::exception {
  explicit Misfit(bool changes_rank) : changes_rank(changes_rank) {}
  bool changes_rank;
};

Datum first_reading(const Datum& x) { return x.kind == Datum::Kind::either ? first_reading(x.parts[0]) : x; }

bool may_fit(const Datum& x, const Form& form) {
  if (x.kind != Datum::Kind::either) return common_form(form, x).has_value();
  return may_fit(x.parts[0], form) || may_fit(x.parts[1], form);
}

/// The readings of `x` that have `form`.
Datum conformed(Builder& b, const Datum& x, const Form& form) {
  const auto fitting = [&](const Datum& reading) -> Data {
    require(may_fit(reading, form), "the rank of a value changes from turn to turn");
    return {reading};
  };
  return for_each_reading(b, x, fitting).front();
}

class RolledLoop {
 public:
  RolledLoop(Builder& b, const LoopCondition& condition, const LoopBody& body)
      : b_(b), condition_(condition), body_(body) {}

  Data from(const Data& state, int turns_taken) const {
    const auto open = std::ranges::find(state, Datum::Kind::either, &Datum::kind);
    if (open != state.end()) {
      return for_each_reading(b_, *open, [&](const Datum& reading) {
        Data plain = state;
        plain[open - state.begin()] = reading;
        return from(plain, turns_taken);
      });
    }
    if (auto results = with_settled_ranks(state)) return std::move(*results);
    if (turns_taken == max_turns_taken_apart) {
      throw Error({.cause = "the rank of its state changes from turn to turn",
                   .fix = "export the model with state of one rank, or with a short and constant number of turns"});
    }
    return branch(b_, condition_(state), [&] { return from(body_(state), turns_taken + 1); }, [&] { return state; });
  }

 private:
  /// Starts from the forms of the state, and widens them until the body stays within them.
  std::optional<Data> with_settled_ranks(const Data& state) const {
    std::vector<Form> forms;
    for (const Datum& x : state) forms.push_back(common_form(form_of(x), x).value_or(Form()));
    const auto unpack = [&](const Values& values) {
      Data data;
      for (const Value x : values) data.push_back(unpacked(x, forms[data.size()]));
      return data;
    };
    const auto goes_on = [&](const Values& values) { return condition_(unpack(values)); };
    const auto take_turn = [&](const Values& values) { return pack(fitted(body_(unpack(values)), forms), forms); };
    while (true) {
      try {
        return unpack(rolled_loop(b_, pack(state, forms), goes_on, take_turn));
      } catch (const Misfit& misfit) {
        if (misfit.changes_rank) return std::nullopt;
      }
    }
  }

  Data fitted(Data next, std::vector<Form>& forms) const {
    bool has_widened = false;
    for (size_t i = 0; i < next.size(); ++i) {
      if (!may_fit(next[i], forms[i])) throw Misfit(true);
      next[i] = conformed(b_, next[i], forms[i]);
      const std::optional<Form> wider = common_form(forms[i], next[i]);
      if (!wider) throw Misfit(true);
      // The loop itself follows the sizes of plain tensors.
      if (wider->is_sequence || wider->is_optional)
        has_widened = std::exchange(forms[i], *wider) != *wider || has_widened;
    }
    if (has_widened) throw Misfit(false);
    return next;
  }

  Values pack(const Data& data, const std::vector<Form>& forms) const {
    Values values;
    for (const Datum& x : data) values.push_back(packed(b_, x, forms[values.size()]));
    return values;
  }

  Builder& b_;
  const LoopCondition& condition_;
  const LoopBody& body_;
};

}  // namespace

Data repeat(Builder& b, const Data& initial, const LoopCondition& condition, const LoopBody& body) {
  Data state = initial;
  const size_t turns = turns_to_unroll(b, [&] { return condition(state); }, [&] { state = body(state); }).value_or(0);
  // A loop of no turns is built too, since only its body says what its sequences would hold.
  if (turns == 0) return RolledLoop(b, condition, body).from(initial, 0);
  state = initial;
  for (size_t turn = 0; turn < turns; ++turn) state = body(state);
  return state;
}

Data repeat_times(Builder& b, Value count, const Data& initial,
                  const std::function<Data(Value turn, const Data& state)>& body) {
  Data start = initial;
  start.emplace_back(b.scalar(0, DType::i64));
  const auto has_more = [&](const Data& state) { return b.less(state.back().value, count); };
  Data end = repeat(b, start, has_more, [&](const Data& state) {
    Data next = body(state.back().value, {state.begin(), state.end() - 1});
    next.emplace_back(b.add(state.back().value, 1));
    return next;
  });
  end.pop_back();
  return end;
}

Datum appended(Builder& b, const Datum& sequence, const Datum& item) {
  return inserted(b, sequence, tensor_of(b, conformed(b, item, form_of(first_reading(item)))));
}

Value stacked(Builder& b, const Datum& sequence, const std::optional<Dim>& count) {
  if (!sequence.value) {
    Values items;
    for (const Datum& part : sequence.parts) items.push_back(part.value);
    return b.stack(items, 0);
  }
  JoinList join;
  join.type = {sequence.form.item.dtype, item_shape(b, sequence.form.item, join.defines)};
  join.type.shape.insert(join.type.shape.begin(), count ? *count : join.defines.emplace_back(b.fresh_size()));
  return b.emit(join, {sequence.value});
}

}  // namespace ingot::onnx
