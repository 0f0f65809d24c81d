// SavedModels: the choice of graph and signature, and the steps that load them.
#include <algorithm>

#include "import/tf/importer.hpp"
#include "import/tf/survey.hpp"

namespace ingot::tf {
namespace {

constexpr std::string_view init_signature = "__saved_model_init_op";
constexpr std::string_view default_signature = "serving_default";

/// The one tagged for serving with the fewest other tags, such as "gpu" or "tpu".
const MetaGraphDef& serving_graph(const std::vector<MetaGraphDef>& metas) {
  return *std::ranges::min_element(metas, {}, [](const MetaGraphDef& meta) {
    return std::pair(std::ranges::count(meta.tags, "serve") == 0, meta.tags.size());
  });
}

std::vector<Port> load_steps(const MetaGraphDef& meta, const Body& body) {
  Names ops = meta.main_ops;
  if (const auto init = meta.signatures.find(init_signature); init != meta.signatures.end()) {
    for (const auto& [key, info] : init->second.outputs) ops.push_back(info.tensor);
  }
  if (!meta.restore_op.empty()) ops.insert(ops.begin(), meta.restore_op);
  std::vector<Port> steps;
  for (const std::string_view op : ops) steps.push_back({.node = body.at(op).node, .is_control = true});
  return steps;
}

Names signature_keys(const MetaGraphDef& meta) {
  Names keys;
  for (const auto& [key, signature] : meta.signatures) {
    if (!key.starts_with("__saved_model_")) keys.push_back(key);
  }
  return keys;
}

struct SavedModelFile {
  explicit SavedModelFile(const std::filesystem::path& folder) {
    const std::filesystem::path path = folder / "saved_model.pb";
    file = map_file(path);
    metas = located(format("file '{}'", path.string()), [&] { return decode_saved_model(file.bytes); });
  }

  MappedFile file;
  std::vector<MetaGraphDef> metas;
};

SignatureDef choose_signature(const MetaGraphDef& meta, const ImportOptions& options) {
  const Names keys = signature_keys(meta);
  const std::string wanted = options.signature.value_or(std::string(keys.size() == 1 ? keys[0] : default_signature));
  if (std::ranges::count(keys, wanted) > 0) return meta.signatures.at(wanted);
  if (!options.signature && !options.outputs.empty()) return {};
  if (keys.empty()) {
    throw Error({.cause = "it has no signatures",
                 .fix = "pass signatures= to tf.saved_model.save, or name the input and output tensors"});
  }
  throw Error({.cause = format("it has no signature '{}'", wanted),
               .fix = format("choose one of its signatures: '{}'", fmt::join(keys, "', '"))});
}

/// The signature's own endpoints, or else those in `chosen`: each a key of the signature or a tensor of the graph.
std::vector<Endpoint> endpoints(const Source& source, const TensorInfos& infos,
                                const std::vector<std::string>& chosen) {
  std::vector<Endpoint> own;
  for (const auto& [key, info] : infos) {
    Endpoint endpoint = endpoint_of(source, std::string(info.tensor));
    endpoint.name = key;
    if (info.type != 0) endpoint.type = info.type;
    if (PartialShape shape = as_meant(source.graph, info.shape)) endpoint.shape = std::move(shape);
    own.push_back(std::move(endpoint));
  }
  if (chosen.empty()) return own;
  std::vector<Endpoint> named;
  for (const std::string& name : chosen) {
    const auto found = std::ranges::find(own, name, &Endpoint::name);
    named.push_back(found != own.end() ? *found : endpoint_of(source, name, own));
  }
  return named;
}

}  // namespace
}  // namespace ingot::tf

std::vector<ingot::Model> ingot::import_saved_model(const std::filesystem::path& folder, const ImportOptions& options) {
  using namespace tf;
  const SavedModelFile saved(folder);
  const MetaGraphDef& meta = serving_graph(saved.metas);
  const SignatureDef signature = choose_signature(meta, options);
  const Body body(meta.graph.nodes);
  Checkpoint checkpoint((folder / "variables" / "variables").string());
  Source source{meta.graph, body, saved.file.owner, &checkpoint, load_steps(meta, body), folder / "assets"};
  for (const auto& [tensor, name] : meta.assets) {
    if (const auto port = body.find(tensor)) source.assets[*port] = name;
  }
  const Interface interface{endpoints(source, signature.inputs, options.inputs),
                            endpoints(source, signature.outputs, options.outputs)};
  if (options.survey) *options.survey = {"SavedModel", survey_of(source, interface)};
  return translate_model(source, interface, options);
}

std::vector<std::string> ingot::saved_model_signatures(const std::filesystem::path& folder) {
  const tf::SavedModelFile saved(folder);
  tf::Names keys = tf::signature_keys(tf::serving_graph(saved.metas));
  std::ranges::stable_partition(keys, [](std::string_view key) { return key == tf::default_signature; });
  return {keys.begin(), keys.end()};
}
