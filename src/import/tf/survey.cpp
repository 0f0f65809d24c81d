#include "import/tf/survey.hpp"

#include "import/tf/format/tensor_proto.hpp"

namespace ingot::tf {
namespace {

std::vector<DeclaredTensor> declared(const std::vector<Endpoint>& endpoints) {
  std::vector<DeclaredTensor> tensors;
  for (const Endpoint& endpoint : endpoints) {
    DeclaredTensor& tensor = tensors.emplace_back();
    tensor.name = endpoint.name;
    declare_dtype(tensor, [&] { return to_dtype(endpoint.type); });
    if (!endpoint.shape) tensor.shape = {"..."};
    for (const int64_t size : endpoint.shape.value_or(Ints())) tensor.shape.push_back(size < 0 ? Extent("?") : size);
  }
  return tensors;
}

std::map<std::string, size_t> count_ops(const Source& source, const Interface& interface) {
  std::map<std::string, size_t> counts;
  std::set<std::string_view> seen;
  Names unvisited;
  const auto meet = [&](std::string_view name) {
    const bool is_function = source.graph.encoded_functions.contains(name);
    if (is_function && seen.insert(name).second) unvisited.push_back(name);
    return is_function;
  };
  const auto count = [&](const Body& body, const std::vector<Port>& roots, const std::set<Port>& fed) {
    for (const size_t number : body.schedule(roots, fed)) {
      if (number >= body.nodes().size()) continue;
      const NodeDef& node = body.nodes()[number];
      if (!meet(node.op)) ++counts[std::string(node.op)];
      for (const auto& [key, encoded] : node.encoded_attributes) {
        if (!key.starts_with('_')) std::ranges::for_each(node.attribute(key).functions, meet);
      }
    }
  };

  std::vector<Port> fetched;
  std::set<Port> fed;
  for (const Endpoint& output : interface.outputs) fetched.push_back(output.port);
  for (const Endpoint& input : interface.inputs) fed.insert(input.port);
  count(source.body, fetched, fed);
  while (!unvisited.empty()) {
    const Function function(source.graph.encoded_functions.at(unvisited.back()));
    unvisited.pop_back();
    count(function.body, function.roots, {});
  }
  return counts;
}

}  // namespace

SignatureReport survey_of(const Source& source, const Interface& interface) {
  return {{}, declared(interface.inputs), declared(interface.outputs), count_ops(source, interface)};
}

}  // namespace ingot::tf
