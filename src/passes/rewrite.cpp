#include "passes/rewrite.hpp"

#include <memory_resource>

#include "ops/text.hpp"

namespace ingot {
namespace {

class Sweep {
 public:
  Sweep(std::span<const Rule> rules, bool& changed) : rules_(rules), changed_(changed) {}

  Graph run(const Graph& old) && {
    made_.reserve(old.nodes().size());
    use_counts_.reserve(old.nodes().size());
    std::pmr::unordered_map<Value, size_t> old_uses(old.nodes().size(), &arena_);
    for (const auto& node : old.nodes()) {
      for (const Value& input : node->inputs) ++old_uses[input];
    }
    for (const Value& output : old.outputs) ++old_uses[output];

    ValueMap mapped;
    for (const auto& node : old.nodes()) {
      b_.checks = {.source = node->source, .pending = {}};  // The importer's checks cover the rewritten graph.
      const Values results = located(node->source, [&] { return add(*node, mapped(node->inputs)); });
      for (size_t i = 0; i < results.size(); ++i) {
        mapped[node->result(i)] = results[i];
        use_counts_[results[i]] += old_uses[node->result(i)];
      }
    }
    graph_.outputs = mapped(old.outputs);
    graph_.remove_dead_nodes();
    changed_ = changed_ || graph_.nodes().size() < old.nodes().size();
    return std::move(graph_);
  }

 private:
  Values add(const Node& node, const Values& inputs) {
    if (const auto* parameter = node.op.as<Parameter>()) return {b_.parameter(parameter->type)};
    std::pmr::string key(identity_of(node.op) + '\0', &arena_);
    key.append(reinterpret_cast<const char*>(inputs.data()), inputs.size() * sizeof(Value));
    const auto [known, is_new] = made_.try_emplace(std::move(key));
    if (!is_new) return {known->second.begin(), known->second.end()};
    Values results = rewritten(node, inputs);
    known->second.assign(results.begin(), results.end());
    return results;
  }

  Values rewritten(const Node& node, const Values& inputs) {
    for (const Rule rule : node.types.size() == 1 ? rules_ : std::span<const Rule>()) {
      const auto replacement = rule(b_, {node.op, inputs, node.types.front(), use_counts_});
      if (!replacement) continue;
      changed_ = true;
      require(replacement->dtype() == node.types.front().dtype && replacement->rank() == node.types.front().rank(),
              "a rewrite turned {} into {}, which is a bug in Ingot", node.types.front(), replacement->type());
      // Sizes that are equal only by a check can come out under their other name.
      return {b_.reshape(*replacement, node.types.front().shape)};
    }
    return b_.emit_all(with_regions(node.op, [&](const Graph& g) { return rewrite(g, rules_, changed_); }), inputs);
  }

  std::span<const Rule> rules_;
  bool& changed_;
  Graph graph_;
  Builder b_{graph_, Builder::Role::pass};
  /// Tables that lay between the nodes on the heap would scatter the next graph, which makes a large one slow.
  std::pmr::monotonic_buffer_resource arena_;
  std::pmr::unordered_map<Value, size_t> use_counts_{&arena_};
  std::pmr::unordered_map<std::pmr::string, std::pmr::vector<Value>> made_{&arena_};
};

}  // namespace

Graph rewrite(const Graph& graph, std::span<const Rule> rules, bool& changed) {
  return Sweep(rules, changed).run(graph);
}

void ValueMap::copy(const Node& old, Values inputs, Graph& graph, const std::optional<Op>& op) {
  Checks checks{.source = old.source, .pending = {}};
  const auto* parameter = old.op.as<Parameter>();
  const Node& node = parameter ? *graph.add_parameter(parameter->type).node
                               : graph.append(op.value_or(old.op), std::move(inputs), checks);
  for (size_t i = 0; i < node.types.size(); ++i) map_[old.result(i)] = node.result(i);
}

Op with_regions(const Op& op, const std::function<Graph(const Graph&)>& pass) {
  if (regions_of(op).empty()) return op;
  return op.edited([&](const Fields& fields) {
    for (const Field& field : fields) {
      if (auto* const* region = std::get_if<Region*>(&field.value))
        **region = std::make_shared<const Graph>(pass(***region));
    }
  });
}

}  // namespace ingot
