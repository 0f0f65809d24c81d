#include "import/onnx/schema.hpp"

#include <algorithm>
#include <utility>

#include "import/common/import.hpp"
#include "import/common/wire.hpp"

namespace ingot::onnx {
namespace {

GraphProto parse_graph(std::string_view message, int depth);

/// The last string or message with this field number, or an empty one.
std::string_view bytes_of_field(std::string_view message, std::uint32_t number) {
  std::string_view found;
  for_each_field(message, [&](const WireField& field) {
    if (field.number() == number) found = field.bytes();
  });
  return found;
}

Name canonical_domain(Name domain) { return domain == "ai.onnx" ? "" : domain; }

std::vector<Dimension> parse_shape(std::string_view message) {
  std::vector<Dimension> shape;
  for_each_field(message, [&](const WireField& axis) {
    if (axis.number() != 1) return;
    Dimension& dimension = shape.emplace_back();
    for_each_field(axis.bytes(), [&](const WireField& field) {
      if (field.number() == 1) dimension.size = field.integer();
      if (field.number() == 2) dimension.name = field.bytes();
    });
  });
  return shape;
}

ValueInfo parse_type(std::string_view type) {
  ValueInfo info;
  while (!type.empty()) {
    for_each_field(std::exchange(type, {}), [&](const WireField& kind) {
      const auto unwrap = [&](Wrapper wrapper, std::uint32_t inner) {
        info.wrappers.push_back(wrapper);
        type = bytes_of_field(kind.bytes(), inner);
      };
      switch (kind.number()) {
        case 1:
          return for_each_field(kind.bytes(), [&](const WireField& field) {
            if (field.number() == 1) info.element_type = field.integer();
            if (field.number() == 2) info.shape = parse_shape(field.bytes());
          });
        case 4: return unwrap(Wrapper::sequence, 1);
        case 5:
          for_each_field(kind.bytes(), [&](const WireField& field) {
            if (field.number() == 1) info.key_type = field.integer();
          });
          return unwrap(Wrapper::map, 2);
        case 7:
        case 8: return info.wrappers.push_back(Wrapper::other);
        case 9: return unwrap(Wrapper::optional, 1);
        default: return;
      }
    });
  }
  return info;
}

ValueInfo parse_value_info(std::string_view message) {
  ValueInfo info = parse_type(bytes_of_field(message, 2));
  info.name = bytes_of_field(message, 1);
  return info;
}

void add_attribute(Attributes& attributes, std::string_view message, int depth) {
  // A writer may leave out a value that is zero or empty, so the declared type gives the starting value.
  static const std::map<int64_t, Attribute> zero_of_type = {
      {1, 0.0F}, {2, int64_t{0}}, {3, std::string_view()}, {6, std::vector<float>()}, {7, Ints()}, {8, Names()}};
  Name name;
  Attribute value;
  int64_t type = 0;
  Ints ints;
  std::vector<float> floats;
  Names strings;
  Name reference;
  for_each_field(message, [&](const WireField& field) {
    switch (field.number()) {
      case 1: name = field.bytes(); break;
      case 2: value = field.float32(); break;
      case 3: value = field.integer(); break;
      case 4: value = field.bytes(); break;
      case 5: value = TensorProto{field.bytes()}; break;
      case 6: value = std::make_shared<const GraphProto>(parse_graph(field.bytes(), depth + 1)); break;
      case 7: field.append_to(floats); break;
      case 8: field.append_to(ints); break;
      case 9: strings.push_back(field.bytes()); break;
      case 14: value = parse_type(field.bytes()); break;
      case 20: type = field.integer(); break;
      case 21: reference = field.bytes(); break;
      case 22: value = TensorProto{.message = field.bytes(), .is_sparse = true}; break;
      default: break;
    }
  });
  if (!ints.empty()) value = std::move(ints);
  if (!floats.empty()) value = std::move(floats);
  if (!strings.empty()) value = std::move(strings);
  if (!reference.empty()) value = AttributeReference{reference};
  if (std::holds_alternative<std::monostate>(value) && zero_of_type.contains(type)) value = zero_of_type.at(type);
  attributes[name] = std::move(value);
}

NodeProto parse_node(std::string_view message, int depth) {
  NodeProto node;
  for_each_field(message, [&](const WireField& field) {
    switch (field.number()) {
      case 1: node.inputs.push_back(field.bytes()); break;
      case 2: node.outputs.push_back(field.bytes()); break;
      case 3: node.name = field.bytes(); break;
      case 4: node.op_type = field.bytes(); break;
      case 5: add_attribute(node.attributes, field.bytes(), depth); break;
      case 7: node.domain = canonical_domain(field.bytes()); break;
      case 8: node.overload = field.bytes(); break;
      default: break;
    }
  });
  return node;
}

GraphProto parse_graph(std::string_view message, int depth) {
  require(depth <= max_nesting, "its subgraphs nest more than {} deep", max_nesting);
  GraphProto graph;
  const auto add_initializer = [&](const TensorProto& tensor) {
    graph.initializers[bytes_of_field(tensor.is_sparse ? bytes_of_field(tensor.message, 1) : tensor.message, 8)] =
        tensor;
  };
  const auto annotate = [&](const ValueInfo& info) { return graph.annotations.emplace(info.name, info).first->first; };
  for_each_field(message, [&](const WireField& field) {
    switch (field.number()) {
      case 1: graph.nodes.push_back(parse_node(field.bytes(), depth)); break;
      case 5: add_initializer({field.bytes()}); break;
      case 11: graph.inputs.push_back(parse_value_info(field.bytes())); break;
      case 12: graph.outputs.push_back(annotate(parse_value_info(field.bytes()))); break;
      case 13: annotate(parse_value_info(field.bytes())); break;
      case 15: add_initializer({.message = field.bytes(), .is_sparse = true}); break;
      default: break;
    }
  });
  return graph;
}

/// A domain may be imported more than once, and then the highest version counts.
void import_opset(Opsets& opsets, std::string_view message) {
  int64_t& version = opsets[canonical_domain(bytes_of_field(message, 1))];
  for_each_field(message, [&](const WireField& field) {
    if (field.number() == 2) version = std::max(version, field.integer());
  });
}

void add_function(ModelProto& model, std::string_view message) {
  FunctionProto function;
  for_each_field(message, [&](const WireField& field) {
    switch (field.number()) {
      case 4: function.body.inputs.emplace_back().name = field.bytes(); break;
      case 5: function.body.outputs.push_back(field.bytes()); break;
      case 7: function.body.nodes.push_back(parse_node(field.bytes(), 0)); break;
      case 9: import_opset(function.opsets, field.bytes()); break;
      case 11: add_attribute(function.defaults, field.bytes(), 0); break;
      default: break;
    }
  });
  const Name domain = canonical_domain(bytes_of_field(message, 10));
  model.functions[{domain, bytes_of_field(message, 1), bytes_of_field(message, 13)}] = std::move(function);
}

}  // namespace

const FunctionProto* ModelProto::function_called_by(const NodeProto& node) const {
  const auto found = functions.find({node.domain, node.op_type, node.overload});
  return found == functions.end() ? nullptr : &found->second;
}

ModelProto parse_model(std::string_view file) {
  ModelProto model;
  for_each_field(file, [&](const WireField& field) {
    switch (field.number()) {
      case 2: model.producer = field.bytes(); break;
      case 7: model.graph = parse_graph(field.bytes(), 0); break;
      case 8: import_opset(model.opsets, field.bytes()); break;
      case 25: add_function(model, field.bytes()); break;
      default: break;
    }
  });
  return model;
}

std::vector<const GraphProto*> subgraphs_of(const NodeProto& node) {
  std::vector<const GraphProto*> graphs;
  for (const auto& [name, value] : node.attributes) {
    if (const auto* graph = std::get_if<Subgraph>(&value)) graphs.push_back(graph->get());
  }
  return graphs;
}

std::string printable(std::string_view text) {
  constexpr size_t longest = 160;
  const std::string quoted = format("{:?}", text.substr(0, longest));
  return quoted.substr(1, quoted.size() - 2) + (text.size() > longest ? "..." : "");
}

std::string label_of(const NodeProto& node) {
  return printable(node.name.empty() && !node.outputs.empty() ? node.outputs.front() : node.name);
}

std::string qualified_type_of(const NodeProto& node) {
  return printable(node.domain.empty() ? std::string(node.op_type) : format("{}.{}", node.domain, node.op_type));
}

std::string source_of(const NodeProto& node) { return node_source(label_of(node), "ONNX", qualified_type_of(node)); }

}  // namespace ingot::onnx
