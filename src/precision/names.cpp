#include "precision/names.hpp"

#include <algorithm>
#include <ranges>

#include "ops/movement.hpp"

namespace ingot::precision {
namespace {

std::string tensor_name(const std::string& source, const TensorNames& tensor_names) {
  const auto found = tensor_names.find(source);
  return found != tensor_names.end() ? found->second : node_name(source);
}

bool matches(std::string_view pattern, std::string_view text) {
  const size_t star = pattern.find('*');
  if (star == std::string_view::npos) return pattern == text;
  if (!text.starts_with(pattern.substr(0, star))) return false;
  text.remove_prefix(star);
  pattern.remove_prefix(star + 1);
  for (size_t next = 0; (next = pattern.find('*')) != std::string_view::npos; pattern.remove_prefix(next + 1)) {
    const size_t at = text.find(pattern.substr(0, next));
    if (at == std::string_view::npos) return false;
    text.remove_prefix(at + next);
  }
  return text.ends_with(pattern);
}

}  // namespace

std::string node_name(const std::string& source) {
  const size_t start = source.find('\'') + 1;
  return source.substr(start, source.rfind("' (") - start);
}

Sources computing_sources(const Graph& imported) {
  Sources all;
  for_each_node(imported, [&](const Node& node) {
    if (!node.inputs.empty() && !node.source.empty()) all.insert(node.source);
  });
  return all;
}

Sources sources_named(const Graph& imported, const TensorNames& tensor_names, std::span<const std::string> patterns) {
  const Sources all = computing_sources(imported);
  Sources named;
  for (const std::string& pattern : patterns) {
    Sources found;
    for (const std::string& source : all) {
      if (pattern == source || matches(pattern, node_name(source)) ||
          matches(pattern, tensor_name(source, tensor_names)))
        found.insert(source);
    }
    if (found.empty()) {
      std::ranges::copy_if(all, std::inserter(found, found.end()), [&](const std::string& source) {
        return !pattern.empty() && matches(format("*/{}/*", pattern), format("/{}/", node_name(source)));
      });
    }
    if (found.empty()) {
      throw Error({.where = format("wide layer '{}'", pattern),
                   .cause = "the model has no node of that name that computes anything",
                   .fix = "use a name that `ingot inspect` lists; * stands for any text"});
    }
    named.merge(found);
  }
  return named;
}

std::unordered_map<Value, std::string> name_values(const Graph& graph, std::span<const std::string> input_names,
                                                   const TensorNames& tensor_names) {
  std::unordered_map<Value, std::string> names;
  for (size_t i = 0; i < input_names.size(); ++i) names[graph.parameters()[i]] = input_names[i];
  // Simplifying moves these about, so their sources say little. They hold the same numbers as their operand.
  const auto rearranges = [](const Node& node) { return node.op.is<Reshape>() || node.op.is<Transpose>(); };
  std::vector<const Node*> nodes;
  for_each_node(graph, [&](const Node& node) {
    if (!node.types.empty() && !node.inputs.empty()) nodes.push_back(&node);
  });
  std::map<std::string, size_t> later;
  for (const Node* node : nodes | std::views::reverse) {
    for (size_t i = 0; i < node->types.size() && !rearranges(*node); ++i) {
      if (node->types[i].dtype != DType::f32) continue;
      const std::string name = tensor_name(node->source, tensor_names);
      const size_t number = later[name]++;
      names[node->result(i)] = number == 0 ? name : format("{}#{}", name, number);
    }
  }
  for_each_graph(graph, [&](const Graph& part) {
    for (const Value& parameter : part.parameters()) {
      if (!names.contains(parameter)) names[parameter] = format("#{}", later[""]++);
    }
  });
  for (const Node* node : nodes) {
    if (rearranges(*node) && names.contains(node->inputs[0])) names[node->result()] = names.at(node->inputs[0]);
  }
  return names;
}

}  // namespace ingot::precision
