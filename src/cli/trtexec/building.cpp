#include "building.hpp"

#include <algorithm>

#include "ingot/ingot.hpp"
#include "log.hpp"
#include "syntax.hpp"

namespace ingot::cli::trtexec {
namespace {

Shapes unknown_sizes_as_one(const std::vector<TensorInfo>& inputs) {
  Shapes shapes;
  for (const TensorInfo& input : inputs) {
    if (input.is_sequence || input.is_optional || input.shape == std::vector<Extent>{"..."}) continue;
    Sizes sizes;
    for (const Extent& size : input.shape) sizes.push_back(size.index() == 0 ? std::get<0>(size) : 1);
    if (std::ranges::equal(input.shape, sizes, [](const Extent& a, std::int64_t b) { return a == Extent(b); }))
      continue;
    warn("No shapes were given for the dynamic input '{}', so it is taken as {}", input.name, fmt::join(sizes, "x"));
    shapes[input.name] = sizes;
  }
  return shapes;
}

std::vector<ShapeRange> ranges_from(const Flags& flags, const std::vector<TensorInfo>& inputs) {
  std::map<double, ShapeRange> by_number;
  double number = 0;
  for (const Flag& flag : flags.all()) {
    if (flag.name == "profile") number = number_of(flag);
    if (flag.name == "minShapes") by_number[number].min = shapes_of(flag, inputs);
    if (flag.name == "optShapes") by_number[number].opt = shapes_of(flag, inputs);
    if (flag.name == "maxShapes") by_number[number].max = shapes_of(flag, inputs);
  }
  if (by_number.empty()) {
    const std::optional<std::string> shapes = flags.text("shapes");
    by_number[0].opt = shapes ? shapes_of({"shapes", *shapes}, inputs) : unknown_sizes_as_one(inputs);
  }
  std::vector<ShapeRange> ranges;
  for (const auto& [profile, range] : by_number) {
    if (range.min.empty() != range.max.empty() || (range.opt.empty() && !range.min.empty())) {
      refuse_flag(range.opt.empty() ? "optShapes" : (range.min.empty() ? "minShapes" : "maxShapes"), "it is missing",
                  "give --minShapes, --optShapes and --maxShapes together, or --optShapes alone");
    }
    ranges.push_back(range);
  }
  return ranges;
}

void add_io_types(const Flags& flags, std::string_view flag, const std::vector<TensorInfo>& tensors,
                  std::map<std::string, DType>& types) {
  if (!flags.has(flag)) return;
  const std::vector<std::string> formats = split(*flags.text(flag), ',');
  if (formats.size() != 1 && formats.size() != tensors.size()) {
    refuse_flag(flag, format("it has {} formats for {} tensors", formats.size(), tensors.size()),
                "give one for each, or one for all");
  }
  for (size_t i = 0; i < tensors.size(); ++i) {
    const std::string& text = formats[i % formats.size()];
    const std::vector<std::string> parts = split(text, ':');
    if (parts.size() != 2 || std::ranges::count(split(parts[1], '+'), "chw") == 0)
      refuse_flag(flag, format("'{}' is not a type in the plain layout", text), "use the layout chw, as in fp16:chw");
    const DType dtype = type_labelled(flag, parts[0]);
    if (dtype == tensors[i].dtype) continue;
    if (dtype == DType::i8 || dtype == DType::f8e4m3)
      refuse_flag(flag, "Ingot takes and gives no scaled 8-bit buffers", "use fp16:chw or fp32:chw");
    types[tensors[i].name] = dtype;
  }
}

/// A layer that is to have another float type than the engine's computes in float32, which holds them all.
std::vector<std::string> wide_layers(const Flags& flags, const ModelInfo& model, Precision precision) {
  std::map<std::string, bool> is_wide;
  for (const Flag& flag : flags.all()) {
    if (flag.name != "layerPrecisions" && flag.name != "layerOutputTypes") continue;
    for (const Entry& entry : entries_of(flag)) {
      const DType dtype = type_labelled(flag.name, split(entry.value, '+').front());
      const bool differs = type_label(dtype) != name_of(precision);
      if (differs && size_of(dtype) == 1 && dtype != DType::boolean && flags.text("precisionConstraints") == "obey") {
        refuse_flag(flag.name, format("a layer cannot be {} in an engine that is {}", entry.value, name_of(precision)),
                    "use --precisionConstraints=prefer, or build the whole engine in that type");
      }
      const auto is_named = [&](const NodeInfo& node) { return entry.matches(node.name); };
      if (std::ranges::none_of(model.nodes, is_named)) warn("--{}: no layer is named '{}'", flag.name, entry.pattern);
      for (const NodeInfo& node : model.nodes) {
        if (node.computes && is_named(node)) is_wide[node.source] = differs && is_float(dtype) && size_of(dtype) > 1;
      }
    }
  }
  std::vector<std::string> sources;
  for (const auto& [source, wide] : is_wide) {
    if (wide) sources.push_back(source);
  }
  return sources;
}

bool permits(const Flags& flags, std::string_view type) {
  return !flags.has("stronglyTyped") && (flags.has(type) || (flags.has("best") && type != "fp8"));
}

/// The CPU would only imitate TF32's rounding.
Precision float_precision(const Flags& flags, Device device) {
  if (permits(flags, "fp16")) return Precision::fp16;
  if (permits(flags, "bf16")) return Precision::bf16;
  return device.is_gpu() && !flags.has("noTF32") ? Precision::tf32 : Precision::fp32;
}

bool keeps_results(const Flags& flags) {
  return flags.has("saveEngine") || flags.has("dumpOutput") || flags.has("exportOutput") ||
         flags.has("dumpRawBindingsToFile");
}

Calibration one_seeded_batch(const ModelSource& source, const BuildOptions& options) {
  const Engine plain = build(source, {.device = Device::cpu(), .ranges = options.ranges, .io_types = options.io_types});
  return {.batches = [batch = std::optional(sample_inputs(plain))]() mutable { return std::exchange(batch, {}); }};
}

}  // namespace

Engine build_engine(const Flags& flags, Device device) {
  ModelSource source(*flags.text("onnx"));
  source.is_onnx = true;
  const ModelInfo model = describe_model(source);
  ProgressLine line;
  BuildOptions options{.device = device, .ranges = ranges_from(flags, model.inputs), .progress = std::ref(line)};
  add_io_types(flags, "inputIOFormats", model.inputs, options.io_types);
  add_io_types(flags, "outputIOFormats", model.outputs, options.io_types);
  const auto build_in = [&](Precision precision) {
    options.precision = precision;
    options.wide_layers = wide_layers(flags, model, precision);
    return build(source, options);
  };

  const Precision floats = float_precision(flags, device);
  const bool int8 = permits(flags, "int8");
  if (!int8 && !permits(flags, "fp8")) return build_in(floats);
  const Precision narrow = int8 ? Precision::int8 : Precision::fp8;
  if (int8 && flags.has("calib")) {
    options.calibration.cache = *flags.text("calib");
    return build_in(narrow);
  }
  try {
    return build_in(narrow);
  } catch (const Error& error) {
    // This is where a build places the lack of ranges.
    if (error.diagnosis().where != format("precision {}", name_of(narrow))) throw;
  }
  if (int8 && !keeps_results(flags)) {
    warn("There is no --calib and the model has no scales: int8 is calibrated on seeded data, good only for timing");
    options.calibration = one_seeded_batch(source, options);
    options.max_error = std::numeric_limits<double>::infinity();
    return build_in(narrow);
  }
  if (int8 && !permits(flags, "fp16") && !permits(flags, "bf16")) {
    refuse_flag("int8", "there is no --calib and the model has no scales, and made-up ranges would give wrong results",
                "pass --calib=CACHE, or use `ingot build --precision int8 --calibration SAMPLES.npz`");
  }
  warn("There are no scales for {}, so the engine is {}", name_of(narrow), name_of(floats));
  return build_in(floats);
}

}  // namespace ingot::cli::trtexec
