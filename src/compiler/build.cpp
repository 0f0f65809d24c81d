#include "ingot/build.hpp"

#include <algorithm>

#include "compiler/model_file.hpp"
#include "import/onnx/importer.hpp"
#include "import/tf/importer.hpp"
#include "passes/simplify.hpp"
#include "runtime/compiled_model.hpp"
#include "runtime/profiles.hpp"
#include "runtime/target.hpp"

namespace ingot {
namespace {

ImportOptions import_options(const BuildOptions& options) {
  ImportOptions result{.signature = options.signature, .inputs = options.inputs, .outputs = options.outputs};
  for (const Shapes& shapes : options.shapes) result.shapes.insert(shapes.begin(), shapes.end());
  return result;
}

std::vector<Bindings> choose_profiles(const Model& model, const std::vector<Shapes>& requested) {
  if (requested.empty()) return default_profiles(model);
  std::vector<Bindings> profiles;
  for (const Shapes& shapes : requested) {
    Bindings profile = profile_for(model, shapes);
    if (std::ranges::count(profiles, profile) == 0) profiles.push_back(std::move(profile));
  }
  return profiles;
}

}  // namespace

Engine build(const std::filesystem::path& model, const BuildOptions& options) {
  const Device device = usable_device(options.device);
  report(options.progress, "importing", 0, 1);
  std::vector<Model> models = import_model(model, import_options(options));
  Recipe recipe{.model = std::move(models.front()), .precision = options.precision};
  std::move(models.begin() + 1, models.end(), std::back_inserter(recipe.other_ranks));
  recipe.profiles = choose_profiles(recipe.model, options.shapes);
  recipe.model.graph = simplify(recipe.model.graph, options.progress);
  report(options.progress, "compiling", 0, 1);
  return Engine(
      std::make_shared<const CompiledModel>(std::move(recipe), device, options.threads, "", options.progress));
}

std::map<std::string, std::vector<std::string>> supported_ops() {
  return {{"ONNX", supported_onnx_ops()}, {"TensorFlow", supported_tensorflow_ops()}};
}

}  // namespace ingot
