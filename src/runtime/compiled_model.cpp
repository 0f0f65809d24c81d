#include "runtime/compiled_model.hpp"

#include <algorithm>

#include "flow/program.hpp"
#include "passes/simplify.hpp"
#include "runtime/other_ranks.hpp"
#include "runtime/ports.hpp"
#include "runtime/profiles.hpp"

namespace ingot {
namespace {

constexpr int max_threads = 1024;

std::optional<Diagnosis> obstacle_to_buffers(const Model& model) {
  const auto obstacle = [](std::string_view role, const std::string& name, std::string cause) {
    return Diagnosis{
        .where = format("{} '{}'", role, name), .cause = std::move(cause), .fix = "use run(), which makes the results"};
  };
  for (size_t i = 0; i < model.input_names.size(); ++i) {
    if (!is_numeric(model.graph.parameters()[i].dtype()))
      return obstacle("input", model.input_names[i], "strings, sequences and optionals cannot be queued");
  }
  for (size_t i = 0; i < model.output_names.size(); ++i) {
    const Type& type = model.graph.outputs[i].type();
    if (!is_numeric(type.dtype) || std::ranges::any_of(type.shape, depends_on_data)) {
      return obstacle("output", model.output_names[i],
                      "its size depends on the data, so no buffer can be made for it in advance");
    }
  }
  return std::nullopt;
}

void show_coded_types(const Model& model, std::vector<TensorInfo>& tensors) {
  for (TensorInfo& tensor : tensors) {
    const auto coded = model.coded_types.find(tensor.name);
    if (coded != model.coded_types.end() && tensor.dtype == DType::u8) tensor.dtype = coded->second;
  }
}

}  // namespace

CompiledModel::CompiledModel(Recipe recipe, Device device, int threads, std::string_view saved_tuning,
                             const Progress& progress)
    : recipe(std::move(recipe)), device(device), threads_(threads) {
  if (threads < 0 || threads > max_threads) {
    throw Error({.cause = format("an engine cannot run on {} threads", threads),
                 .fix = format("ask for 1 to {}, or leave the number out to get one for each core", max_threads)});
  }
  const Model& model = this->recipe.model;
  describe_interface(this->recipe, inputs, outputs);
  has_state = flow::has_state(model.graph);
  why_no_buffers = obstacle_to_buffers(model);
  const CompileOptions options{.precision = this->recipe.precision,
                               .wide_layers = this->recipe.wide_layers,
                               .profiles = this->recipe.profiles,
                               .threads = threads,
                               .device = device.index,
                               .saved_tuning = saved_tuning,
                               .progress = progress};
  program = flow::compile(model.graph, options, device.is_gpu());
}

std::shared_ptr<const CompiledModel> CompiledModel::other_rank(const Model& model) const {
  const std::scoped_lock lock(mutex_);
  std::shared_ptr<const CompiledModel>& compiled = other_ranks_[&model];
  if (!compiled) {
    Recipe own{.model = {simplify(model.graph), model.input_names, model.output_names, model.checks},
               .precision = recipe.precision,
               .profiles = default_profiles(model),
               .wide_layers = recipe.wide_layers};
    compiled = std::make_shared<const CompiledModel>(std::move(own), device, threads_, "", Progress());
  }
  return compiled;
}

Shapes input_shapes_at(const Model& model, const Bindings& bindings) {
  Shapes shapes;
  for (size_t i = 0; i < model.input_names.size(); ++i) {
    shapes[model.input_names[i]] = evaluate(model.graph.parameters()[i].shape(), bindings);
  }
  return shapes;
}

void describe_interface(const Recipe& recipe, std::vector<TensorInfo>& inputs, std::vector<TensorInfo>& outputs) {
  const Model& model = recipe.model;
  inputs = describe(model.input_names, model.graph.parameters());
  outputs = describe(model.output_names, model.graph.outputs);
  show_coded_types(model, inputs);
  show_coded_types(model, outputs);
  describe_ports(model.graph, inputs, outputs);
  mark_open_ranks(recipe, inputs, outputs);
}

std::vector<TensorInfo> describe(const std::vector<std::string>& names, const Values& values) {
  std::vector<TensorInfo> tensors;
  for (size_t i = 0; i < values.size(); ++i) {
    TensorInfo& tensor = tensors.emplace_back(TensorInfo{names.at(i), values[i].dtype(), {}});
    for (const Dim& size : values[i].shape()) {
      tensor.shape.push_back(size.is_constant() ? Extent(size.value())
                                                : Extent(depends_on_data(size) ? "?" : size.text()));
    }
  }
  return tensors;
}

std::string TensorInfo::type_text() const {
  std::vector<std::string> sizes;
  for (const Extent& extent : shape) {
    sizes.push_back(std::visit([](const auto& size) { return fmt::to_string(size); }, extent));
  }
  return format("{}{}{}[{}]", is_optional ? "optional " : "", is_sequence ? "sequence of " : "", dtype,
                fmt::join(sizes, ", "));
}

}  // namespace ingot
