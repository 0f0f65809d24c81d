#include "import/tf/format/schema.hpp"

#include <algorithm>

#include "import/common/wire.hpp"

namespace ingot::tf {
namespace {

/// Every occurrence of a string or message field.
Names repeated(std::string_view message, std::uint32_t number) {
  Names found;
  for_each_field(message, [&](const WireField& field) {
    if (field.number() == number) found.push_back(field.bytes());
  });
  return found;
}

std::string_view single(std::string_view message, std::uint32_t number) {
  const Names found = repeated(message, number);
  return found.empty() ? std::string_view() : found.back();
}

int64_t integer(std::string_view message, std::uint32_t number) {
  int64_t value = 0;
  for_each_field(message, [&](const WireField& field) {
    if (field.number() == number) value = field.integer();
  });
  return value;
}

/// A map entry's key and a definition's name are both field 1.
std::string_view key_of(std::string_view message) { return checked_name(single(message, 1)); }
std::string_view value_of(std::string_view entry) { return single(entry, 2); }

/// AttrValue and its ListValue number their fields alike, except for functions.
void add_attribute_field(const WireField& field, std::uint32_t function_number, AttrValue& value) {
  if (field.number() == function_number) value.functions.push_back(key_of(field.bytes()));
  switch (field.number()) {
    case 2: value.texts.push_back(field.bytes()); break;
    case 3: field.append_to(value.integers); break;
    case 4: field.append_to(value.floats); break;
    case 5: field.append_to(value.flags); break;
    case 6: field.append_to(value.types); break;
    case 7: value.shapes.push_back(decode_shape(field.bytes())); break;
    case 8: value.tensors.push_back(field.bytes()); break;
    default: break;
  }
}

NodeDef decode_node(std::string_view message) {
  NodeDef node;
  for_each_field(message, [&](const WireField& field) {
    switch (field.number()) {
      case 1: node.name = checked_name(field.bytes()); break;
      case 2: node.op = checked_name(field.bytes()); break;
      case 3: node.inputs.push_back(checked_name(field.bytes())); break;
      case 5: node.encoded_attributes[key_of(field.bytes())] = value_of(field.bytes()); break;
      default: break;
    }
  });
  if (node.name.empty() || node.op.empty()) throw damaged("a node has no name or no op");
  return node;
}

TensorInfo decode_tensor_info(std::string_view info) {
  const Names shapes = repeated(info, 3);
  return {key_of(info), integer(info, 2), shapes.empty() ? std::nullopt : decode_shape(shapes.back())};
}

void add_tensor_info(TensorInfos& infos, const std::string& key, std::string_view info) {
  const TensorInfo whole = decode_tensor_info(info);
  const Names components = repeated(single(info, 5), 2);
  if (const std::string_view sparse = single(info, 4); !sparse.empty()) {
    constexpr int64_t int64_type = 9;
    const int64_t rank = whole.shape ? std::ssize(*whole.shape) : -1;
    infos[key + "/values"] = {checked_name(single(sparse, 1)), whole.type, Ints{-1}};
    infos[key + "/indices"] = {checked_name(single(sparse, 2)), int64_type, Ints{-1, rank}};
    infos[key + "/dense_shape"] = {checked_name(single(sparse, 3)), int64_type, Ints{rank}};
  } else if (components.empty()) {
    infos[key] = whole;
  }
  for (size_t i = 0; i < components.size(); ++i) infos[format("{}/{}", key, i)] = decode_tensor_info(components[i]);
}

TensorInfos decode_tensor_infos(const Names& entries) {
  TensorInfos infos;
  for (const std::string_view entry : entries) add_tensor_info(infos, std::string(key_of(entry)), value_of(entry));
  return infos;
}

MetaGraphDef decode_meta_graph(std::string_view message) {
  MetaGraphDef meta;
  meta.tags = repeated(single(message, 1), 4);
  meta.graph = decode_graph(single(message, 2));
  meta.restore_op = checked_name(single(single(message, 3), 3));
  const auto add_asset = [&](std::string_view asset) {
    meta.assets[key_of(single(asset, 1))] = checked_name(single(asset, 2));
  };
  std::ranges::for_each(repeated(message, 6), add_asset);
  for (const std::string_view collection : repeated(message, 4)) {
    if (key_of(collection) == "saved_model_assets") {
      for (const std::string_view any : repeated(single(value_of(collection), 5), 1)) add_asset(value_of(any));
    }
    if (key_of(collection) != "saved_model_main_op" && key_of(collection) != "legacy_init_op") continue;
    for (const std::string_view op : repeated(single(value_of(collection), 1), 1)) {
      meta.main_ops.push_back(checked_name(op));
    }
  }
  for (const std::string_view entry : repeated(message, 5)) {
    meta.signatures[key_of(entry)] = {decode_tensor_infos(repeated(value_of(entry), 1)),
                                      decode_tensor_infos(repeated(value_of(entry), 2))};
  }
  return meta;
}

}  // namespace

Error damaged(std::string_view detail) {
  return Error(
      {.cause = format("it is truncated or damaged: {}", detail), .fix = "download or export the model again"});
}

std::string_view checked_name(std::string_view text) {
  constexpr size_t longest = 4096;
  if (text.size() > longest || std::ranges::any_of(text, [](unsigned char c) { return c < ' '; })) {
    throw damaged("a name is not text");
  }
  return text;
}

AttrValue NodeDef::attribute(std::string_view key) const {
  AttrValue value;
  const auto found = encoded_attributes.find(key);
  if (found == encoded_attributes.end()) return value;
  for_each_field(found->second, [&](const WireField& field) {
    if (field.number() != 1) return add_attribute_field(field, 10, value);
    for_each_field(field.bytes(), [&](const WireField& item) { add_attribute_field(item, 9, value); });
  });
  return value;
}

PartialShape decode_shape(std::string_view message) {
  if (integer(message, 3) != 0) return std::nullopt;
  Ints sizes;
  for (const std::string_view dim : repeated(message, 2)) sizes.push_back(integer(dim, 1));
  return sizes;
}

FunctionDef decode_function(std::string_view message) {
  FunctionDef function;
  const std::string_view signature = single(message, 1);
  for (const std::string_view argument : repeated(signature, 2)) function.arguments.push_back(key_of(argument));
  for (const std::string_view result : repeated(signature, 3)) function.results.push_back(key_of(result));
  for (const std::string_view node : repeated(message, 3)) function.nodes.push_back(decode_node(node));
  for (const std::string_view entry : repeated(message, 4)) {
    function.returns[key_of(entry)] = checked_name(value_of(entry));
  }
  for (const std::string_view entry : repeated(message, 6)) function.effects.push_back(checked_name(value_of(entry)));
  return function;
}

GraphDef decode_graph(std::string_view message) {
  GraphDef graph;
  for (const std::string_view node : repeated(message, 1)) graph.nodes.push_back(decode_node(node));
  if (graph.nodes.empty()) throw damaged("it holds no nodes");
  for (const std::string_view function : repeated(single(message, 2), 1)) {
    graph.encoded_functions[key_of(single(function, 1))] = function;
  }
  graph.producer = integer(single(message, 4), 1);
  return graph;
}

std::vector<MetaGraphDef> decode_saved_model(std::string_view message) {
  std::vector<MetaGraphDef> metas;
  for (const std::string_view meta : repeated(message, 2)) metas.push_back(decode_meta_graph(meta));
  if (metas.empty()) throw damaged("it holds no graph");
  return metas;
}

}  // namespace ingot::tf
