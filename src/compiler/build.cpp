#include "ingot/build.hpp"

#include <algorithm>

#include "compiler/io_types.hpp"
#include "compiler/model_file.hpp"
#include "import/common/survey.hpp"
#include "import/onnx/importer.hpp"
#include "import/tf/importer.hpp"
#include "passes/block_weights.hpp"
#include "passes/own_weights.hpp"
#include "passes/simplify.hpp"
#include "precision/guard.hpp"
#include "precision/own_scales.hpp"
#include "precision/samples.hpp"
#include "runtime/compiled_model.hpp"
#include "runtime/profiles.hpp"
#include "runtime/target.hpp"

namespace ingot {
namespace {

std::vector<Shapes> shapes_to_tune(const BuildOptions& options) {
  std::vector<Shapes> sets = options.shapes;
  for (const ShapeRange& range : options.ranges) sets.push_back(range.opt);
  return sets;
}

std::vector<Model> import_as_asked(const ModelSource& source, const BuildOptions& options, Survey* survey = nullptr) {
  ImportOptions asked{
      .signature = options.signature, .inputs = options.inputs, .outputs = options.outputs, .survey = survey};
  for (const Shapes& shapes : shapes_to_tune(options)) asked.shapes.insert(shapes.begin(), shapes.end());
  std::vector<Model> models = import_model(source, asked);
  for (Model& model : models) change_io_types(model, options.io_types);
  return models;
}

Recipe recipe_of(std::vector<Model> models) {
  Recipe recipe{.model = std::move(models.front())};
  std::move(models.begin() + 1, models.end(), std::back_inserter(recipe.other_ranks));
  return recipe;
}

/// Where the file leaves ranks open, the samples say which of them matter.
void put_ranks_first(std::vector<Model>& models, const Arrays& sample) {
  const auto fitting =
      std::ranges::find_if(models, [&](const Model& model) { return precision::has_ranks_of(model, sample); });
  if (fitting != models.end()) std::rotate(models.begin(), fitting, fitting + 1);
}

precision::Naming naming_of(const ModelSource& model, const Graph& imported, const BuildOptions& options) {
  if (options.wide_layers.empty() && options.calibration.cache.empty()) return {};
  precision::TensorNames names = tensor_names(model);
  precision::Sources pinned = precision::sources_named(imported, names, options.wide_layers);
  return {std::move(names), std::move(pinned)};
}

std::vector<DeclaredTensor> as_declared(const std::vector<TensorInfo>& tensors) {
  std::vector<DeclaredTensor> declared;
  for (const TensorInfo& tensor : tensors) declared.push_back({tensor});
  return declared;
}

Survey survey_signature(const ModelSource& model, const BuildOptions& options) {
  Survey survey;
  try {
    std::vector<TensorInfo> inputs;
    std::vector<TensorInfo> outputs;
    describe_interface(recipe_of(import_as_asked(model, options, &survey)), inputs, outputs);
    survey.found = {{}, as_declared(inputs), as_declared(outputs), std::move(survey.found.op_counts)};
  } catch (const Error& error) {
    if (survey.format.empty()) throw;
    survey.found.refusal = error.diagnosis();
  }
  survey.found.key = options.signature;
  return survey;
}

}  // namespace

Engine build(const ModelSource& model, const BuildOptions& given) {
  const BuildOptions options = precision::checked_options(given);
  const Device device = usable_device(options.device);
  const bool is_lower = options.precision != Precision::fp32;
  precision::Batches batches(is_lower ? options.calibration : Calibration());
  report(options.progress, "importing", 0, 1);
  std::vector<Model> models = import_as_asked(model, options);
  for (Model& imported : models) {
    if ((is_lower || device.is_gpu()) && has_block_weights(imported.graph))
      imported.graph = expand_block_weights(imported.graph);
  }
  if (models.size() > 1 && batches.peek()) put_ranks_first(models, batches.peek()->arrays);
  const precision::Naming naming = naming_of(model, models.front().graph, options);

  Recipe recipe = recipe_of(std::move(models));
  recipe.precision = options.precision;
  recipe.profiles = choose_profiles(recipe.model, shapes_to_tune(options));
  for (const ShapeRange& range : options.ranges) recipe.ranges.push_back(completed_range(recipe.model, range));
  recipe.model.graph =
      precision::with_widening_products(with_own_weights(simplify(recipe.model.graph, options.progress)));
  for (Model& other : recipe.other_ranks) other.graph = with_own_weights(other.graph);
  if (is_lower) return Engine(precision::compile_guarded(std::move(recipe), device, options, batches, naming));
  report(options.progress, "compiling", 0, 1);
  return Engine(
      std::make_shared<const CompiledModel>(std::move(recipe), device, options.threads, "", options.progress));
}

ModelInfo describe_model(const ModelSource& model, const BuildOptions& options) {
  const Recipe recipe = recipe_of(import_as_asked(model, options));
  ModelInfo info{.inputs = {}, .outputs = {}, .nodes = list_nodes(model)};
  describe_interface(recipe, info.inputs, info.outputs);
  const precision::Sources computing = precision::computing_sources(recipe.model.graph);
  for (NodeInfo& node : info.nodes) node.computes = computing.contains(node.source);
  return info;
}

ModelReport inspect_model(const ModelSource& model, const BuildOptions& options) {
  // Tensors that are named belong to the one signature that `build` would take.
  const bool is_chosen = options.signature || !options.inputs.empty() || !options.outputs.empty();
  const std::vector<std::string> keys = is_chosen ? std::vector<std::string>() : signatures_of(model);
  ModelReport report;
  BuildOptions asked = options;
  do {
    if (!keys.empty()) asked.signature = keys[report.signatures.size()];
    Survey survey = survey_signature(model, asked);
    report.format = std::move(survey.format);
    report.signatures.push_back(std::move(survey.found));
  } while (report.signatures.size() < keys.size());
  return report;
}

std::map<std::string, std::vector<std::string>> supported_ops() {
  return {{"ONNX", supported_onnx_ops()}, {"TensorFlow", supported_tensorflow_ops()}};
}

}  // namespace ingot
