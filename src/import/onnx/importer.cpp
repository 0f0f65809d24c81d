#include "import/onnx/importer.hpp"

#include <algorithm>

#include "import/common/ranks.hpp"
#include "import/onnx/coded.hpp"
#include "import/onnx/inputs.hpp"
#include "import/onnx/scope.hpp"
#include "import/onnx/survey.hpp"

namespace ingot {
namespace onnx {
namespace {

Names without_repeats(Names names) {
  std::set<Name> seen;
  std::erase_if(names, [&](Name name) { return !seen.insert(name).second; });
  return names;
}

std::string listed(const Names& names) {
  constexpr size_t most = 8;
  std::vector<std::string> shown;
  for (const Name name : std::span(names).first(std::min(names.size(), most))) shown.push_back(printable(name));
  return format("'{}'{}", fmt::join(shown, "', '"), names.size() > most ? ", ..." : "");
}

ModelProto parse_file(std::string_view bytes) {
  if (bytes.starts_with("version https://git-lfs")) {
    throw Error({.cause = "it is a Git LFS pointer, not the model itself", .fix = "fetch it with `git lfs pull`"});
  }
  ModelProto model = parse_model(bytes);
  if (model.graph.outputs.empty() || model.opsets.empty()) {
    throw Error({.cause = format("it is truncated or is not an ONNX model: it has no {}",
                                 model.graph.outputs.empty() ? "graph with outputs" : "opset import"),
                 .fix = "download or export the model again"});
  }
  return model;
}

/// Imports the part of one model that lies between some inputs and outputs.
class ModelImporter {
 public:
  ModelImporter(const ModelProto& model, TensorReader& tensors, const ImportOptions& options)
      : model_(&model), graph_(&model.graph), tensors_(&tensors), options_(&options) {}

  /// An empty list means the model's own.
  std::vector<Model> import(const Names& chosen_inputs, const Names& chosen_outputs, Survey* survey = nullptr) const {
    const Names declared = declared_inputs(*graph_);
    require_known(chosen_inputs, "input", declared);
    require_known(chosen_outputs, "output", graph_->outputs);
    Names inputs = without_repeats(chosen_inputs.empty() ? declared : chosen_inputs);
    const Names outputs = without_repeats(chosen_outputs.empty() ? graph_->outputs : chosen_outputs);

    const PrunedGraph pruned = prune(*graph_, outputs, inputs);
    if (chosen_inputs.empty() && !chosen_outputs.empty()) {
      std::erase_if(inputs, [&](Name name) { return !pruned.read.contains(name); });
    }
    if (survey) *survey = {"ONNX", survey_of(*model_, pruned, inputs, outputs)};
    noting_unsupported(survey, [&] { require_supported_ops(*model_, pruned); });
    for (const Name name : declared) {
      if (!pruned.free.contains(name)) continue;
      throw Error({.cause = format("the outputs depend on '{}', which is not among the inputs named", printable(name)),
                   .fix = "name it as an input too"});
    }
    std::vector<ValueInfo> descriptions;
    for (const Name name : inputs) descriptions.push_back(describe(name));
    const std::vector<ValueInfo*> open = with_open_ranks(descriptions);
    return import_each_rank(open.size(), [&](const Ints& ranks) {
      for (size_t i = 0; i < open.size(); ++i) open[i]->shape.emplace(ranks[i]);
      return build(pruned, descriptions, outputs);
    });
  }

 private:
  /// The tensors whose rank neither the file nor the caller gives. The others get a shape.
  std::vector<ValueInfo*> with_open_ranks(std::vector<ValueInfo>& inputs) const {
    std::vector<ValueInfo*> open;
    for (ValueInfo& input : inputs) {
      if (input.shape || !input.wrappers.empty()) continue;
      if (const auto given = options_->shapes.find(std::string(input.name)); given != options_->shapes.end()) {
        input.shape.emplace(given->second.size());
      } else {
        open.push_back(&input);
      }
    }
    return open;
  }

  Model build(const PrunedGraph& pruned, const std::vector<ValueInfo>& inputs, const Names& outputs) const {
    Model result;
    Builder b(result.graph);
    Scope scope(*model_, *tensors_, b);
    const Data given = add_inputs(b, result, inputs);
    for (size_t i = 0; i < inputs.size(); ++i) scope.bind(inputs[i].name, given[i]);
    const Data results = scope.import(pruned, outputs);
    for (size_t i = 0; i < outputs.size(); ++i) add_output(b, result, outputs[i], results[i]);
    result.graph.remove_dead_nodes();
    result.checks = b.finish_checks();
    erase_coded_types(result);
    return result;
  }

  void require_known(const Names& names, std::string_view role, const Names& usual) const {
    for (const Name name : names) {
      const auto gives_it = [&](const NodeProto& node) { return std::ranges::count(node.outputs, name) > 0; };
      if (find_input(name) || graph_->initializers.contains(name) || std::ranges::any_of(graph_->nodes, gives_it)) {
        continue;
      }
      throw Error({.cause = format("the model has no tensor called '{}'", printable(name)),
                   .fix = format("name a node's output, or an {} of the model: {}", role, listed(usual))});
    }
  }

  const ValueInfo* find_input(Name name) const {
    const auto found = std::ranges::find(graph_->inputs, name, &ValueInfo::name);
    return found == graph_->inputs.end() ? nullptr : &*found;
  }

  /// The type of a tensor inside the graph comes from importing what leads to it. Annotations may be stale, so they
  /// serve only when that part cannot be imported.
  ValueInfo describe(Name name) const {
    if (const ValueInfo* declared = find_input(name)) return *declared;
    try {
      const std::vector<Model> models = import({}, {name});
      const Type& type = models.front().graph.outputs.front().type();
      require(type.dtype != DType::list, "it is not a tensor");
      if (models.size() > 1) return {.name = name, .element_type = code_of(type.dtype), .shape = std::nullopt};
      std::vector<Dimension> shape;
      for (const Dim& size : type.shape) shape.push_back({.size = size.constant().value_or(-1), .name = {}});
      return {.name = name, .element_type = code_of(type.dtype), .shape = shape};
    } catch (const Error&) {
      if (graph_->annotations.contains(name)) return graph_->annotations.at(name);
      throw Error({.where = format("input '{}'", printable(name)),
                   .cause = "the model does not give its type, and the nodes before it cannot be imported",
                   .fix = "add its type to the model, for example with onnx.shape_inference"});
    }
  }

  const ModelProto* model_;
  const GraphProto* graph_;
  TensorReader* tensors_;
  const ImportOptions* options_;
};

}  // namespace
}  // namespace onnx

std::vector<Model> import_onnx(const std::filesystem::path& file, const MappedFile& mapped,
                               const ImportOptions& options) {
  return located(format("file '{}'", file.string()), [&] {
    const onnx::ModelProto model = onnx::parse_file(mapped.bytes);
    onnx::TensorReader tensors(file, mapped);
    return onnx::ModelImporter(model, tensors, options)
        .import({options.inputs.begin(), options.inputs.end()}, {options.outputs.begin(), options.outputs.end()},
                options.survey);
  });
}

}  // namespace ingot
