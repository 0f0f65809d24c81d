#include "import/tf/body.hpp"

#include <charconv>

namespace ingot::tf {

Body::Body(const std::vector<NodeDef>& nodes, const Names& arguments) : nodes_(&nodes), inputs_(nodes.size()) {
  for (size_t i = 0; i < nodes.size(); ++i) {
    if (!numbers_.emplace(nodes[i].name, i).second) throw damaged(format("two nodes are named '{}'", nodes[i].name));
  }
  // A function may give a node the name of an argument. The argument is then the one named without an output.
  for (size_t i = 0; i < arguments.size(); ++i) arguments_[arguments[i]] = argument(i).node;
  for (size_t i = 0; i < nodes.size(); ++i) {
    for (const std::string_view reference : nodes[i].inputs) inputs_[i].push_back(at(reference));
  }
}

std::optional<Port> Body::find(std::string_view reference) const {
  Port port{.is_control = reference.starts_with('^')};
  if (port.is_control) reference.remove_prefix(1);
  const size_t first_colon = reference.find(':');
  if (first_colon != std::string_view::npos) {
    const size_t last_colon = reference.rfind(':');
    const char* const end = reference.data() + reference.size();
    const auto [stop, problem] = std::from_chars(reference.data() + last_colon + 1, end, port.index);
    if (stop != end || problem != std::errc()) return std::nullopt;
    if (last_colon > first_colon) port.output = reference.substr(first_colon + 1, last_colon - first_colon - 1);
  }
  const std::string_view name = reference.substr(0, first_colon);
  const bool is_node = numbers_.contains(name) && (port.is_control || !arguments_.contains(reference));
  const auto& numbers = is_node ? numbers_ : arguments_;
  const auto found = numbers.find(name);
  if (found == numbers.end()) return std::nullopt;
  port.node = found->second;
  return port;
}

Port Body::at(std::string_view reference) const {
  const std::optional<Port> port = find(reference);
  if (!port) throw damaged(format("it refers to '{}', which it does not hold", reference));
  return *port;
}

std::vector<size_t> Body::schedule(const std::vector<Port>& roots, const std::set<Port>& fed) const {
  return schedule_until(roots, [&](const Port& port) { return fed.contains({port.node, port.index}); });
}

std::vector<size_t> Body::schedule_until(const std::vector<Port>& roots,
                                         const std::function<bool(const Port&)>& is_given,
                                         const std::function<const std::vector<Port>*(size_t)>& needs_of) const {
  struct Visit {
    size_t node;
    size_t next_input = 0;
  };
  std::vector<Visit> path;  // Not the call stack, which a deep graph would overflow.
  std::vector<bool> seen(nodes_->size());
  const auto enter = [&](const Port& port) {
    if (port.node >= seen.size() || seen[port.node] || is_given(port)) return;
    seen[port.node] = true;
    path.push_back({port.node});
  };
  std::vector<size_t> order;
  for (const Port& root : roots) {
    enter(root);
    while (!path.empty()) {
      Visit& visit = path.back();
      const std::vector<Port>& needs = needs_of ? *needs_of(visit.node) : inputs_[visit.node];
      if (visit.next_input < needs.size()) {
        enter(needs[visit.next_input++]);
      } else {
        order.push_back(visit.node);
        path.pop_back();
      }
    }
  }
  return order;
}

}  // namespace ingot::tf
