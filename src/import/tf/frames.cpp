#include "import/tf/frames.hpp"

#include <algorithm>

namespace ingot::tf {

bool is_op(const NodeDef& node, std::string_view op) {
  return node.op == op || (node.op.starts_with("Ref") && node.op.substr(3) == op);
}

Frames::Frames(const Body& body, const std::vector<Port>& roots, const std::set<Port>& fed) : body_(&body) {
  std::map<std::string_view, std::vector<size_t>> merges_by_scope;
  for (const size_t number : body.schedule(roots, fed)) {
    const NodeDef& node = body.nodes()[number];
    if (is_op(node, "Exit")) add_exit(number);
    if (is_op(node, "Merge") && !producer(number, 0, "Enter") && !producer(number, 1, "Enter")) {
      merges_by_scope[node.name.substr(0, node.name.rfind('/') + 1)].push_back(number);
    }
  }
  for (auto& [condition, loop] : loops_) complete(loop);
  for (const auto& [scope, merges] : merges_by_scope) group_merges(merges);
}

/// The node behind that input, if it is such an op.
std::optional<size_t> Frames::producer(size_t node, size_t input, std::string_view op) const {
  const std::vector<Port>& inputs = body_->inputs(node);
  if (input >= inputs.size() || inputs[input].is_control) return std::nullopt;
  const size_t number = inputs[input].node;
  return number < body_->nodes().size() && is_op(body_->nodes()[number], op) ? std::optional(number) : std::nullopt;
}

void Frames::add_exit(size_t exit) {
  const auto gate = producer(exit, 0, "Switch");
  const auto merge = gate ? producer(*gate, 0, "Merge") : std::nullopt;
  const auto condition = gate ? producer(*gate, 1, "LoopCond") : std::nullopt;
  if (!merge || !condition || !(producer(*merge, 0, "Enter") || producer(*merge, 1, "Enter"))) return;
  loops_.try_emplace(*condition, LoopFrame{{*condition}}).first->second.exits[exit] = *merge;
  conditions_[exit] = *condition;
}

void Frames::complete(LoopFrame& loop) {
  const auto frame_of = [&](size_t enter) { return body_->nodes()[enter].attribute("frame_name").texts; };
  const auto enter_of = [&](size_t merge) {
    const auto first = producer(merge, 0, "Enter");
    return first ? first : producer(merge, 1, "Enter");
  };
  const Names frame = frame_of(enter_of(loop.exits.begin()->second).value_or(0));
  std::set<Port> enters;
  const auto enters_loop = [&](const Port& port) {
    const bool does = is_op(body_->nodes()[port.node], "Enter") && frame_of(port.node) == frame;
    if (does) enters.insert({port.node});
    return does;
  };
  std::vector<Port> exits;
  for (const auto& [exit, merge] : loop.exits) exits.push_back({exit});
  for (const size_t number : body_->schedule_until(exits, enters_loop)) {
    const auto enter = is_op(body_->nodes()[number], "Merge") ? enter_of(number) : std::nullopt;
    if (!enter || frame_of(*enter) != frame) continue;
    const std::vector<Port>& inputs = body_->inputs(number);
    if (inputs.size() < 2) throw damaged("a loop's Merge node has one input");
    loop.state.push_back({number, {*enter}, inputs[inputs[0].node == *enter ? 1 : 0]});
  }
  loop.enters.assign(enters.begin(), enters.end());
  for (const Port& exit : exits) needs_[exit.node] = loop.enters;
}

/// tf.cond gives each conditional a scope of its own. In a graph that was put together in another way, one Merge of a
/// scope may feed another, and then each stands alone.
void Frames::group_merges(const std::vector<size_t>& merges) {
  if (merges.size() < 2) return;
  std::vector<Port> inputs;
  for (const size_t merge : merges) std::ranges::copy(body_->inputs(merge), std::back_inserter(inputs));
  const auto is_last_turn = [&](const Port& port) { return is_op(body_->nodes()[port.node], "NextIteration"); };
  const std::vector<size_t> before = body_->schedule_until(inputs, is_last_turn);
  if (std::ranges::find_first_of(before, merges) != before.end()) return;
  for (const size_t merge : merges) {
    siblings_[merge] = merges;
    needs_[merge] = inputs;
  }
}

const LoopFrame* Frames::loop_of(size_t exit) const {
  const auto found = conditions_.find(exit);
  return found == conditions_.end() ? nullptr : &loops_.at(found->second);
}

std::vector<size_t> Frames::siblings_of(size_t merge) const {
  const auto found = siblings_.find(merge);
  return found == siblings_.end() ? std::vector{merge} : found->second;
}

const std::vector<Port>& Frames::needs_of(size_t node) const {
  const auto found = needs_.find(node);
  return found == needs_.end() ? body_->inputs(node) : found->second;
}

}  // namespace ingot::tf
