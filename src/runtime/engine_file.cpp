#include "runtime/engine_file.hpp"

#include <algorithm>
#include <cmath>
#include <nlohmann/json.hpp>

#include "ops/text.hpp"
#include "passes/own_weights.hpp"
#include "runtime/target.hpp"

namespace ingot {

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(ShapeRange, min, opt, max)

namespace {

using nlohmann::json;

enum Section : std::uint8_t { metadata_section, model_section, tuning_section, first_weight_section };

/// Stands before the model of each other rank. The text escapes it everywhere else.
constexpr char model_separator = '\0';

/// The parser's error has a line of the text for its place, which would hide the file's name.
Model decode_model(std::string_view text, const Tensors& weights) {
  try {
    return parse_model(text, weights);
  } catch (const Error& error) {
    refuse_damaged(format("{}: {}", error.diagnosis().where, error.diagnosis().cause));
  }
}

/// JSON has no infinity, so a guard that was off has a null limit.
json encode_accuracy(const std::optional<Accuracy>& accuracy) {
  if (!accuracy) return nullptr;
  json layers = json::array();
  for (const WideLayer& layer : accuracy->wide_layers)
    layers.push_back({{"source", layer.source}, {"reason", layer.reason}});
  return {{"error", accuracy->error ? json(*accuracy->error) : json()},
          {"max_error", accuracy->max_error},
          {"samples", accuracy->samples},
          {"synthetic", accuracy->synthetic},
          {"share", accuracy->share},
          {"wide_layers", layers}};
}

std::optional<Accuracy> decode_accuracy(const json& stored) {
  if (stored.is_null()) return std::nullopt;
  const auto number = [&](const char* key) {
    return stored.at(key).is_null() ? std::nullopt : std::optional(stored.at(key).get<double>());
  };
  Accuracy accuracy{.error = number("error"),
                    .max_error = number("max_error").value_or(std::numeric_limits<double>::infinity()),
                    .samples = stored.at("samples"),
                    .synthetic = stored.at("synthetic"),
                    .share = stored.at("share")};
  for (const json& layer : stored.at("wide_layers"))
    accuracy.wide_layers.push_back({layer.at("source"), layer.at("reason")});
  return accuracy;
}

/// NaN is written as null.
json encode_self_test(const std::optional<SelfTest>& test) {
  if (!test) return nullptr;
  json outputs = json::object();
  for (const auto& [name, print] : test->outputs) outputs[name] = {{"shape", print.shape}, {"values", print.values}};
  return {{"shapes", test->shapes}, {"outputs", outputs}};
}

std::optional<SelfTest> decode_self_test(const json& stored) {
  if (stored.is_null()) return std::nullopt;
  SelfTest test{stored.at("shapes").get<Shapes>(), {}};
  for (const auto& output : stored.at("outputs").items()) {
    Fingerprint& print = test.outputs[output.key()];
    print.shape = output.value().at("shape").get<Sizes>();
    for (const json& value : output.value().at("values"))
      print.values.push_back(value.is_null() ? NAN : value.get<double>());
  }
  return test;
}

EngineFile decode(const MappedFile& file) {
  const std::vector<std::string_view> sections = read_sections(file.bytes);
  if (sections.size() < first_weight_section) refuse_damaged("it lacks sections");
  const json metadata = json::parse(sections[metadata_section]);

  Tensors weights;
  for (const std::string_view bytes : std::span(sections).subspan(first_weight_section)) {
    const json& weight = metadata.at("weights").at(weights.size());
    const std::optional<DType> dtype = dtype_named(weight.at("dtype").get<std::string>());
    if (!dtype) refuse_damaged("a weight has an unknown type");
    weights.emplace_back(*dtype, weight.at("shape").get<Ints>(), bytes, file.owner);
  }
  std::vector<Model> models;
  for (std::string_view rest = sections[model_section]; models.empty() || !rest.empty();) {
    const std::string_view text = rest.substr(0, rest.find(model_separator));
    models.push_back(decode_model(text, weights));
    rest.remove_prefix(std::min(text.size() + 1, rest.size()));
  }
  // Calls compile the other ranks, by when the file may have changed.
  for (Model& other : std::span(models).subspan(1)) other.graph = with_own_weights(other.graph);
  Model first = std::move(models.front());
  models.erase(models.begin());
  if (!std::ranges::all_of(models, [&](const Model& other) {
        return other.input_names == first.input_names && other.output_names == first.output_names;
      })) {
    refuse_damaged("its models have different inputs or outputs");
  }
  return {.recipe = {.model = std::move(first),
                     .precision = precision_named(metadata.at("precision").get<std::string>()),
                     .profiles = metadata.at("profiles").get<std::vector<Bindings>>(),
                     .wide_layers = metadata.at("wide_layers").get<std::set<std::string>>(),
                     .accuracy = decode_accuracy(metadata.at("accuracy")),
                     .other_ranks = std::move(models),
                     .ranges = metadata.at("ranges").get<std::vector<ShapeRange>>(),
                     .origin = Origin{metadata.at("release"), metadata.at("hardware"),
                                      decode_self_test(metadata.at("self_test"))}},
          .built_for_gpu = metadata.at("device") == "cuda",
          .tuning = std::string(sections[tuning_section])};
}

/// A small file is cheap to hold twice.
MappedFile contents_of(const std::filesystem::path& path) {
  constexpr std::size_t max_copied_bytes = std::size_t{8} << 20U;
  const MappedFile file = map_file(path);
  return file.bytes.size() <= max_copied_bytes ? aligned_copy(file.bytes) : file;
}

/// The only one, or else that of the default signature.
std::filesystem::path engine_in(const std::filesystem::path& folder) {
  const auto engines = engines_in(folder);
  if (std::error_code ignored; engines.empty())
    refuse_foreign(std::filesystem::exists(folder / "saved_model.pb", ignored) ? "it is a model" : "it is a folder");
  const auto chosen = engines.size() == 1 ? engines.begin() : engines.find("serving_default");
  if (chosen != engines.end()) return chosen->second;
  throw Error({.cause = format("it holds engines for {} signatures, and none is the default", engines.size()),
               .fix = format("pass the file of one, such as '{}'", engines.begin()->second.string())});
}

}  // namespace

void write_engine_file(const Sink& sink, const Engine& engine) {
  const CompiledModel& compiled = engine.compiled();
  compiled.recipe.source.require_unchanged();
  const std::optional<Origin>& origin = compiled.recipe.origin;
  const std::optional<SelfTest> self_test = origin ? origin->self_test : record_self_test(engine);
  Tensors weights;
  std::string model = print_model(compiled.recipe.model, weights);
  for (const Model& other : compiled.recipe.other_ranks) model += model_separator + print_model(other, weights);
  json weight_types = json::array();
  for (const Tensor& weight : weights) {
    weight_types.push_back({{"dtype", name_of(weight.dtype())}, {"shape", weight.shape()}});
  }
  const std::string metadata = json({{"release", version()},
                                     {"device", compiled.device.is_gpu() ? "cuda" : "cpu"},
                                     {"hardware", hardware_name(compiled.device)},
                                     {"precision", name_of(compiled.recipe.precision)},
                                     {"profiles", compiled.recipe.profiles},
                                     {"ranges", compiled.recipe.ranges},
                                     {"wide_layers", compiled.recipe.wide_layers},
                                     {"accuracy", encode_accuracy(compiled.recipe.accuracy)},
                                     {"self_test", encode_self_test(self_test)},
                                     {"weights", weight_types}})
                                   .dump();
  const std::string tuning = compiled.program->tuning();
  std::vector<std::string_view> sections = {metadata, model, tuning};
  for (const Tensor& weight : weights) sections.push_back(weight.bytes());
  write_sections(sink, sections);
}

EngineFile decode_engine_file(const MappedFile& file) {
  try {
    return decode(file);
  } catch (const json::exception&) {
    refuse_damaged("its metadata cannot be read");
  }
}

EngineFile read_engine_file(const std::filesystem::path& path) {
  return located(format("file '{}'", path.string()), [&] {
    if (std::error_code ignored; std::filesystem::is_directory(path, ignored)) return read_engine_file(engine_in(path));
    const MappedFile contents = contents_of(path);
    SourceFile source(path, contents);
    EngineFile file = decode_engine_file(contents);
    file.recipe.source = std::move(source);
    return file;
  });
}

std::map<std::string, std::filesystem::path> engines_in(const std::filesystem::path& folder) {
  std::map<std::string, std::filesystem::path> engines;
  std::error_code ignored;
  for (const std::filesystem::path& file : std::filesystem::directory_iterator(folder / "assets", ignored)) {
    if (file.extension() == ".ingot" && std::filesystem::is_regular_file(file, ignored)) engines[file.stem()] = file;
  }
  return engines;
}

}  // namespace ingot
