#include "ops/control_flow.hpp"

#include <algorithm>
#include <unordered_map>
#include <unordered_set>

#include "ops/regions.hpp"
#include "ops/sources.hpp"

namespace ingot {
namespace {

// Unrolled turns fuse and need no host between them, but each costs build time.
constexpr size_t max_unrolled_turns = 64;
constexpr size_t max_unrolled_nodes = 3000;

bool is_copied_in(Value x) { return x.made_by<Constant>() || x.made_by<Symbolic>(); }

/// The values from outside that the graphs read, other than those which are cheaper to make again.
Values captures_of(std::initializer_list<Graph*> open_graphs) {
  Values captures;
  for (Graph* open : open_graphs) {
    open->remove_dead_nodes();
    std::unordered_set<const Node*> own;
    const auto note = [&](const Values& values) {
      for (const Value& x : values) {
        if (!own.contains(x.node) && !is_copied_in(x) && std::ranges::count(captures, x) == 0) captures.push_back(x);
      }
    };
    for (const auto& node : open->nodes()) {
      note(node->inputs);
      own.insert(node.get());
    }
    note(open->outputs);
  }
  return captures;
}

Region closed(const Graph& open, const Values& captures) {
  auto graph = std::make_shared<Graph>();
  std::unordered_map<Value, Value> mapped;
  for (const Values* parameters : {&open.parameters(), &captures}) {
    for (const Value& x : *parameters) mapped[x] = graph->add_parameter(x.type());
  }
  const auto copy = [&](const Node& node, Values inputs) {
    Checks placed{.source = node.source, .pending = {}};
    const Node& made = graph->append(node.op, std::move(inputs), placed);
    for (size_t i = 0; i < made.types.size(); ++i) mapped[node.result(i)] = made.result(i);
  };
  const auto inner = [&](Values values) {
    for (Value& x : values) {
      if (!mapped.contains(x)) copy(*x.node, {});
      x = mapped.at(x);
    }
    return values;
  };
  for (const auto& node : open.nodes()) {
    if (!node->op.is<Parameter>()) copy(*node, inner(node->inputs));
  }
  graph->outputs = inner(open.outputs);
  return graph;
}

Values joined(Values front, const Values& back) {
  front.insert(front.end(), back.begin(), back.end());
  return front;
}

class LoopBuilder {
 public:
  LoopBuilder(Builder& b, const Values& initial, const std::function<Value(const Values&)>& condition,
              const std::function<Values(const Values&)>& body)
      : b_(b),
        initial_(initial),
        condition_(condition),
        body_(body),
        types_(types_of(initial)),
        is_carried_(initial.size(), false) {}

  Values build() && {
    Values state = initial_;
    const auto turns = turns_to_unroll(b_, [&] { return flag(state); }, [&] { state = next(state); });
    if (!turns) return std::move(*this).roll();
    state = initial_;
    for (size_t turn = 0; turn < *turns; ++turn) {
      flag(state);  // For its effects.
      state = next(state);
    }
    flag(state);
    return state;
  }

  Values roll() && {
    Graph body = settled_body();
    Graph condition;
    b_.inside(condition, [&] { condition.outputs = {flag(enter())}; });
    const Values captures = captures_of({&condition, &body});
    const Values results = b_.emit_all(While{closed(condition, captures), closed(body, captures), defines_},
                                       joined(carried(initial_), captures));
    Values state = initial_;
    for (size_t i = 0, k = 0; i < state.size(); ++i) {
      if (is_carried_[i]) state[i] = results[k++];
    }
    return state;
  }

 private:
  Value flag(const Values& state) { return b_.reshape(condition_(state), {}); }

  Values next(const Values& state) {
    Values result = body_(state);
    require(std::ranges::equal(types_, types_of(result), have_same_kind), "the loop turns {} into {}", types_of(state),
            types_of(result));
    return result;
  }

  Values carried(const Values& state) const {
    Values kept;
    for (size_t i = 0; i < state.size(); ++i) {
      if (is_carried_[i]) kept.push_back(state[i]);
    }
    return kept;
  }

  Values enter() {
    Values state = initial_;
    for (size_t i = 0; i < state.size(); ++i) {
      if (is_carried_[i]) state[i] = b_.parameter(types_[i]);
    }
    return state;
  }

  /// Starts by carrying nothing and assuming fixed sizes, and gives up each assumption that the body breaks.
  Graph settled_body() {
    while (true) {
      Graph body;
      bool changed = false;
      b_.inside(body, [&] {
        const Values state = enter();
        const Values result = next(state);
        body.outputs = carried(result);
        for (size_t i = 0; i < state.size(); ++i) changed = loosen(i, state[i], result[i]) || changed;
      });
      if (!changed) return body;
    }
  }

  bool loosen(size_t i, Value before, Value after) {
    if (after == before) return false;
    bool changed = !is_carried_[i];
    is_carried_[i] = true;
    for (size_t axis = 0; axis < after.rank(); ++axis) {
      Dim& size = types_[i].shape[axis];
      if (size == after.shape()[axis] || std::ranges::count(defines_, size) > 0) continue;
      size = defines_.emplace_back(b_.fresh_size());
      changed = true;
    }
    return changed;
  }

  Builder& b_;
  const Values& initial_;
  const std::function<Value(const Values&)>& condition_;
  const std::function<Values(const Values&)>& body_;
  Types types_;
  std::vector<bool> is_carried_;
  Shape defines_;
};

}  // namespace

Values if_else(Builder& b, Value condition, const std::function<Values()>& then_branch,
               const std::function<Values()>& else_branch) {
  condition = b.reshape(condition, {});
  if (const auto truth = scalar_of(condition)) return *truth != 0 ? then_branch() : else_branch();
  Graph first;
  Graph second;
  b.inside(first, [&] { first.outputs = then_branch(); });
  b.inside(second, [&] { second.outputs = else_branch(); });
  return join_branches(b, condition, first, second);
}

Values join_branches(Builder& b, Value condition, Graph& first, Graph& second) {
  const Types types = types_of(first.outputs);
  const Types others = types_of(second.outputs);
  require(std::ranges::equal(types, others, have_same_kind), "one branch gives {} and the other {}", types, others);
  const Values captures = captures_of({&first, &second});
  If op{closed(first, captures), closed(second, captures)};
  for (size_t i = 0; i < types.size(); ++i) {
    for (size_t axis = 0; axis < types[i].rank(); ++axis) {
      if (types[i].shape[axis] != others[i].shape[axis]) op.defines.push_back(b.fresh_size());
    }
  }
  Values results = b.emit_all(op, joined({condition}, captures));
  // What both branches pass through unchanged keeps what is known of it.
  for (size_t i = 0; i < results.size(); ++i) {
    if (first.outputs[i] == second.outputs[i]) results[i] = first.outputs[i];
  }
  return results;
}

Values while_loop(Builder& b, const Values& initial, const std::function<Value(const Values&)>& condition,
                  const std::function<Values(const Values&)>& body) {
  return LoopBuilder(b, initial, condition, body).build();
}

std::optional<size_t> turns_to_unroll(Builder& b, const std::function<Value()>& condition,
                                      const std::function<void()>& take_turn) {
  std::optional<size_t> count;
  Graph scratch;
  b.inside(scratch, [&] {
    for (size_t turn = 0; turn <= max_unrolled_turns && (turn <= 1 || scratch.nodes().size() <= max_unrolled_nodes);
         ++turn) {
      const auto goes_on = scalar_of(condition());
      if (goes_on == 0.0) count = turn;
      if (goes_on != 1.0) return;
      take_turn();
    }
  });
  return count;
}

Values rolled_loop(Builder& b, const Values& initial, const std::function<Value(const Values&)>& condition,
                   const std::function<Values(const Values&)>& body) {
  return LoopBuilder(b, initial, condition, body).roll();
}

}  // namespace ingot
