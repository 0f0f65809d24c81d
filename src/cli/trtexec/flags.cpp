#include "flags.hpp"

#include <algorithm>
#include <array>
#include <charconv>
#include <ranges>

#include "base/error.hpp"

namespace ingot::cli::trtexec {
namespace {

struct Honoured {
  std::string_view names;  ///< Separated by spaces.
  std::string_view value;  ///< Empty for a switch.
  std::string_view help;
};

constexpr auto honoured = std::to_array<Honoured>({
    {"onnx", "FILE", "The model to build"},
    {"saveEngine loadEngine", "FILE", "An engine file, in Ingot's format"},
    {"skipInference buildOnly", "", "Build, and measure nothing"},
    {"device", "N|cpu|cuda[:N]", "The default is the first GPU, or else the CPU"},
    {"minShapes optShapes maxShapes", "a:1x3x224x224,b:1x8", "The engine is tuned for opt, and runs any shape"},
    {"shapes", "a:1x3x224x224,b:1x8", "The shapes to measure at"},
    {"profile useProfile", "N", "The profile that the next shapes belong to, and the one to measure at"},
    {"fp16 bf16 int8 fp8 best", "", "Permit a precision; the lowest that can be used is"},
    {"noTF32 stronglyTyped", "", "Without TF32; with the model's own types alone"},
    {"calib", "FILE", "A calibration cache for --int8"},
    {"layerPrecisions layerOutputTypes", "name:fp32,...", "Layers that stay wide"},
    {"precisionConstraints", "none|prefer|obey", "With obey, a type that a layer cannot have is an error"},
    {"inputIOFormats outputIOFormats", "fp16:chw,...", "The type of each buffer, or one for all"},
    {"loadInputs", "name:FILE,...", "Raw inputs, instead of seeded ones"},
    {"warmUp idleTime", "MS", "Before measuring (200), and after each call (0)"},
    {"duration", "S", "The least time to measure for (3); -1 never ends"},
    {"iterations avgRuns", "N", "The fewest calls (10), and the calls in each average (10)"},
    {"percentile", "P,...", "The default is 90,95,99"},
    {"infStreams streams", "N", "Contexts whose calls overlap"},
    {"noDataTransfers includeDataTransfers", "", "Whether calls copy to and from the GPU; by default they do"},
    {"dumpOutput dumpProfile dumpLayerInfo dumpRawBindingsToFile verbose", "", "Reports"},
    {"exportOutput exportTimes exportProfile exportLayerInfo", "FILE", "Reports as JSON"},
    {"help", "", "Print this"},
});

/// They steer TensorRT's own search, memory or file format, or permit what Ingot does anyway.
constexpr std::string_view without_effect =
    "explicitBatch explicitPrecision maxBatch workspace memPoolSize builderOptimizationLevel timingCacheFile avgTiming "
    "minTiming noBuilderCache noCompilationCache errorOnTimingCacheMiss tacticSources sparsity maxAuxStreams directIO "
    "preview heuristic nvtxMode profilingVerbosity maxTactics tilingOptimizationLevel l2LimitForTiling int4 "
    "minShapesCalib optShapesCalib maxShapesCalib calibProfile versionCompatible vc hardwareCompatibilityLevel refit "
    "stripWeights stripAllWeights weightless excludeLeanRuntime useRuntime leanDLLPath runtimePlatform tempdir "
    "tempfileControls pluginInstanceNorm ignoreParsedPluginLibs allowGPUFallback allowWeightStreaming "
    "weightStreamingBudget allocationStrategy persistentCacheRatio monitorMemory asyncFileReader sleepTime threads "
    "exposeDMA useManagedMemory useCudaGraph noCudaGraph useSpinWait noSpinWait separateProfileRun dumpRefit "
    "dumpOptimizationProfile batch useDLACore";

struct Refused {
  std::string_view names;
  std::string_view cause;
  std::string_view fix;
};

constexpr auto refused = std::to_array<Refused>({
    {"plugins staticPlugins dynamicPlugins setPluginsToSerialize", "Ingot cannot load TensorRT's plugins",
     "leave it out; if the model needs a plugin, export it with standard ops"},
    {"deploy model output uff uffInput uffNHWC", "Caffe and UFF models are not supported",
     "pass an ONNX file with --onnx, or use `ingot build` for a TensorFlow model"},
    {"layerDeviceTypes buildDLAStandalone safe consistency restricted",
     "Ingot has no DLA backend and no safety runtime", "leave it out"},
    {"loadRefOutputs refPair accuracyThreshold accuracyAlgorithm atol rtol", "Ingot's trtexec compares no outputs",
     "compare the file of --exportOutput, or use `ingot build --max-error`"},
    {"markDebug saveDebugTensors", "an engine has no debug tensors", "fetch them with `ingot run --output-names`"},
});

bool lists(std::string_view names, std::string_view name) {
  return name.find(' ') == std::string_view::npos &&
         format(" {} ", names).find(format(" {} ", name)) != std::string::npos;
}

/// These flags have no effect at most of their values.
void require_harmless_value(const Flag& flag, const std::vector<std::string>& arguments) {
  if (flag.name == "sparsity" && flag.value == "force")
    refuse_flag("sparsity=force", "Ingot never rewrites weights to make them sparse", "use enable, or leave it out");
  if (flag.name == "batch" && number_of(flag) > 1)
    refuse_flag(flag.name, "an ONNX model has no implicit batch",
                "give the batch in --shapes, as in input:8x3x224x224");
  if (flag.name == "useDLACore" && flag.value != "-1" && std::ranges::count(arguments, "--allowGPUFallback") == 0)
    refuse_flag(flag.name, "Ingot has no DLA backend", "leave it out, or add --allowGPUFallback");
}

}  // namespace

Flags::Flags(const std::vector<std::string>& arguments) {
  for (const std::string& argument : arguments) {
    const std::string word = argument == "-h" ? "--help" : argument;
    const size_t equals = std::min(word.find('='), word.size());
    const Flag flag{word.starts_with("--") ? word.substr(2, equals - 2) : "",
                    word.substr(std::min(equals + 1, word.size()))};
    const auto has_name = [&](const auto& row) { return lists(row.names, flag.name); };
    if (const auto* row = std::ranges::find_if(refused, has_name); row != refused.end())
      refuse_flag(flag.name, std::string(row->cause), std::string(row->fix));
    if (lists(without_effect, flag.name)) {
      require_harmless_value(flag, arguments);
      ignored_.push_back("--" + flag.name);
      continue;
    }
    const auto* row = std::ranges::find_if(honoured, has_name);
    if (row == honoured.end())
      throw Error({.cause = format("Unknown option: {}", argument), .fix = "see `ingot trtexec --help`"});
    if (row->value.empty() && equals < word.size())
      refuse_flag(flag.name, "it takes no value", "give it alone, or not at all");
    if (!row->value.empty() && flag.value.empty())
      refuse_flag(flag.name, "it needs a value", format("write --{}={}", flag.name, row->value));
    flags_.push_back(flag);
  }
}

std::optional<std::string> Flags::text(std::string_view name) const {
  const auto found = std::find_if(flags_.rbegin(), flags_.rend(), [&](const Flag& flag) { return flag.name == name; });
  return found == flags_.rend() ? std::nullopt : std::optional(found->value);
}

double Flags::number(std::string_view name, double otherwise, double least) const {
  const std::optional<std::string> value = text(name);
  return value ? number_of({std::string(name), *value}, least) : otherwise;
}

double number_of(const Flag& flag, double least, double most) {
  double number = 0;
  const char* end = flag.value.data() + flag.value.size();
  const auto [stop, failure] = std::from_chars(flag.value.data(), end, number);
  if (failure == std::errc() && stop == end && number >= least && number <= most) return number;
  refuse_flag(flag.name, format("'{}' is not a number from {:g} to {:g}", flag.value, least, most), "give one that is");
}

void refuse_flag(std::string_view name, std::string cause, std::string fix) {
  throw Error({.where = format("option --{}", name), .cause = std::move(cause), .fix = std::move(fix)});
}

std::string usage() {
  std::string text = "Usage: ingot trtexec --onnx=FILE | --loadEngine=FILE [options]\n\n";
  for (const Honoured& row : honoured) {
    text += "  --";
    for (const char letter : row.names) text += letter == ' ' ? ", --" : std::string(1, letter);
    text += format("{}{}\n      {}\n", row.value.empty() ? "" : "=", row.value, row.help);
  }
  return text + "\nTensorRT's other flags are accepted and have no effect, unless they would change results.\n";
}

}  // namespace ingot::cli::trtexec
