#include "import/onnx/inputs.hpp"

#include <algorithm>
#include <array>
#include <cctype>

#include "import/onnx/tensors.hpp"

namespace ingot::onnx {
namespace {

/// Whether exporters write this name for "any size", with no claim that two such sizes are equal.
bool is_placeholder(Name name) {
  constexpr auto words = std::to_array<std::string_view>({"none", "null", "unk", "unknown", "dyn", "dynamic", "any"});
  std::string lower(name);
  std::ranges::transform(lower, lower.begin(), [](unsigned char c) { return static_cast<char>(std::tolower(c)); });
  return name.find_first_not_of("?*-_ 0123456789") == Name::npos || std::ranges::count(words, lower) > 0;
}

/// A name that one input gives to two of its axes is a placeholder too: images called ["size", "size"] are seldom
/// required to be square.
std::set<Name> names_repeated_within_an_input(const std::vector<ValueInfo>& inputs) {
  std::set<Name> repeated;
  for (const ValueInfo& input : inputs) {
    std::set<Name> seen;
    for (const Dimension& dimension : input.shape.value_or(std::vector<Dimension>())) {
      if (!seen.insert(dimension.name).second) repeated.insert(dimension.name);
    }
  }
  return repeated;
}

std::vector<Dimension> dimensions_of(const ValueInfo& input, const ImportOptions& options) {
  if (input.shape) return *input.shape;
  const auto given = options.shapes.find(std::string(input.name));
  if (given != options.shapes.end()) return std::vector<Dimension>(given->second.size());
  throw Error({.cause = "the model does not say how many axes it has",
               .fix = format("give a typical shape, such as --shape {}=1x3x224x224", printable(input.name))});
}

class InputSymbols {
 public:
  explicit InputSymbols(const std::vector<ValueInfo>& inputs) : repeated_(names_repeated_within_an_input(inputs)) {}

  Dim size_of(const Dimension& dimension, Name input, size_t axis) {
    require(dimension.size <= max_extent, "its size {} is above the limit of {}", dimension.size, max_extent);
    if (dimension.size >= 0) return dimension.size;
    if (is_placeholder(dimension.name)) return symbols_.fresh(format("{}_{}", input, axis));
    if (repeated_.contains(dimension.name)) return symbols_.fresh(dimension.name);
    if (!shared_.contains(dimension.name)) shared_[dimension.name] = symbols_.fresh(dimension.name);
    return shared_.at(dimension.name);
  }

 private:
  SymbolNames symbols_;
  std::set<Name> repeated_;
  std::map<Name, Dim> shared_;
};

}  // namespace

Names declared_inputs(const GraphProto& graph) {
  Names names;
  for (const ValueInfo& input : graph.inputs) {
    if (!graph.initializers.contains(input.name)) names.push_back(input.name);
  }
  return names;
}

Types input_types(const std::vector<ValueInfo>& inputs, const ImportOptions& options) {
  InputSymbols symbols(inputs);
  Types types;
  for (const ValueInfo& input : inputs) {
    located(format("input '{}'", printable(input.name)), [&] {
      if (!input.wrappers.empty()) {
        throw Error({.cause = "sequences, maps, optionals and sparse tensors are not supported",
                     .fix = "export the model with a dense tensor there"});
      }
      Type& type = types.emplace_back(Type{dtype_from_code(input.element_type), {}});
      for (const Dimension& dimension : dimensions_of(input, options)) {
        type.shape.push_back(symbols.size_of(dimension, input.name, type.rank()));
      }
    });
  }
  return types;
}

}  // namespace ingot::onnx
