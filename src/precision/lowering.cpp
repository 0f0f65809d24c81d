#include "precision/lowering.hpp"

#include <algorithm>
#include <cmath>

#include "backend/common/operand_roles.hpp"
#include "base/progress.hpp"
#include "precision/cache.hpp"
#include "precision/half_ranges.hpp"
#include "precision/own_scales.hpp"
#include "precision/rows.hpp"
#include "precision/samples.hpp"
#include "precision/synthetic.hpp"
#include "runtime/profiles.hpp"

namespace ingot::precision {
namespace {

constexpr size_t most_examples = 32;
constexpr size_t most_example_bytes = size_t{64} << 20U;
/// Synthetic calls stop at about the work of ResNet-50 on one image.
constexpr double synthetic_work = 4e9;
constexpr double most_synthetic_calls = 8;
constexpr size_t most_sizes_to_vary = 8;
constexpr size_t most_synthetic_turns = 4096;

size_t bytes_of(const Example& example) {
  size_t bytes = 1;
  for (const Arrays* arrays : {&example.inputs, &example.expected}) {
    for (const auto& entry : *arrays) bytes += entry.second.bytes();
  }
  return bytes;
}

bool holds_nan(const Arrays& results) {
  return std::ranges::any_of(results, [](const auto& result) {
    return is_float(result.second.dtype()) && std::ranges::any_of(view_of(result.second).template to_vector<double>(),
                                                                  [](double value) { return std::isnan(value); });
  });
}

bool file_exists(const std::filesystem::path& path) {
  std::error_code ignored;
  return std::filesystem::exists(path, ignored);
}

/// TensorRT wants the ranges of the inputs and outputs too.
Values float_inputs_and_outputs(const Model& model, size_t own_outputs) {
  Values ends = model.graph.parameters();
  ends.insert(ends.end(), model.graph.outputs.begin(), model.graph.outputs.begin() + own_outputs);
  std::erase_if(ends, [](Value x) { return x.dtype() != DType::f32; });
  return ends;
}

}  // namespace

Lowering::Lowering(const Model& model, const Bindings& sizes, const BuildOptions& options, Batches& batches,
                   const TensorNames& tensor_names)
    : options_(options),
      comparison_(model),
      checked_(with_graph(model, with_outputs(model.graph, comparison_.outputs()))) {
  const std::filesystem::path& cache = options.calibration.cache;
  const bool quantizes = has_8_bits(options.precision);
  const bool reads_cache = quantizes && file_exists(cache);
  if (reads_cache || (quantizes && batches.were_given())) {
    sites_.emplace(checked_.graph, options.precision, sizes);
  } else if (quantizes) {
    require_scales();
  }
  if (sites_ && !reads_cache)
    calibrator_.emplace(*sites_,
                        cache.empty() ? Values() : float_inputs_and_outputs(checked_, model.output_names.size()));
  // An 8-bit engine's floats are fp16 on a GPU, to which any engine may move.
  std::optional<HalfRanges> half_ranges;
  if (quantizes || options.precision == Precision::fp16) half_ranges.emplace(checked_.graph);

  std::vector<Probe> probes = half_ranges ? half_ranges->probes() : std::vector<Probe>();
  if (calibrator_) std::ranges::move(calibrator_->probes(), std::back_inserter(probes));
  std::ranges::move(turn_counter_.probes(checked_.graph), std::back_inserter(probes));
  const auto reference = [&] {
    return cpu_engine(with_graph(checked_, with_probes(checked_.graph, probes)), options.threads);
  };
  if (batches.were_given()) {
    run_samples(reference(), model, batches);
  } else if (!reads_cache) {
    run_synthetic(reference(), model, sizes);
  }

  if (sites_) quantize(tensor_names);
  for (auto& [source, reason] : half_ranges ? half_ranges->wide_layers() : Reasons()) {
    first_choice_.wide.insert(source);
    if (!quantizes) first_choice_.reasons.emplace(source, std::move(reason));
  }
}

void Lowering::require_scales() const {
  bool has_scales = false;
  for_each_node(checked_.graph, [&](const Node& node) {
    has_scales = has_scales || widens(node) || (is_product(node) && has_own_scale(node.inputs[0]));
  });
  if (has_scales) return;
  const std::filesystem::path& cache = options_.calibration.cache;
  throw Error(
      {.where = format("precision {}", name_of(options_.precision)),
       .cause = format("it needs the ranges of the activations, but there are no calibration samples, the model "
                       "has no scales of its own, and {}",
                       cache.empty() ? "no cache was given" : format("the cache '{}' does not exist", cache.string())),
       .fix = "give some typical inputs with --calibration or calibration=, or choose fp16"});
}

Example Lowering::run_example(const Engine& reference, Arrays inputs) {
  turn_counter_.turns = 0;
  // An example starts from the model's saved state, as the engines that are held against it will.
  Arrays expected = reference.has_state() ? reference.context().run(inputs) : reference.run(inputs);
  return {std::move(inputs), std::move(expected), turn_counter_.turns};
}

void Lowering::run_samples(const Engine& reference, const Model& model, Batches& batches) {
  size_t calls = 0;
  size_t stride = 1;
  for_each_call(batches, model, reference.inputs(), options_.threads, [&](const Arrays& inputs) {
    report(options_.progress, "running samples", calls, calls + 1);
    if (calibrator_) calibrator_->next_call();
    const bool is_kept = calls++ % stride == 0;
    if (!is_kept || reference.has_state()) reference.run(inputs);
    if (!is_kept) return;
    examples_.push_back(run_example(reference, joined({&inputs, 1})));
    if (examples_.size() <= std::clamp<size_t>(most_example_bytes / bytes_of(examples_.back()), 1, most_examples))
      return;
    for (size_t i = 1; 2 * i < examples_.size(); ++i) examples_[i] = std::move(examples_[2 * i]);
    examples_.resize((examples_.size() + 1) / 2);
    stride *= 2;
  });
}

void Lowering::run_synthetic(const Engine& reference, const Model& model, Bindings sizes) {
  const auto work_at = [&](const Bindings& at) { return total_multiply_adds(list_layers(model.graph, at)); };
  const std::vector<Bindings> usual = default_profiles(model);
  if (!usual.empty() && work_at(sizes) > std::max(synthetic_work, work_at(usual.front()))) sizes = usual.front();
  const auto calls = static_cast<unsigned>(std::clamp(synthetic_work / work_at(sizes), 1.0, most_synthetic_calls));
  turn_counter_.limit = most_synthetic_turns;
  const auto works = [&](const Bindings& at, Style style) {
    for (unsigned seed = 0; seed < calls; ++seed) {
      report(options_.progress, "running samples", seed, calls);
      try {
        Example example = run_example(reference, synthetic_inputs(model, at, style, seed));
        if (holds_nan(example.expected)) break;
        examples_.push_back(std::move(example));
      } catch (const Error&) {
        break;  // The model does not take such inputs, which is no fault of its own.
      }
    }
    return !examples_.empty();
  };
  for (const Style style : {Style::varied, Style::positive, Style::plain}) {
    if (works(sizes, style)) return;
  }
  // One size may have to be the sum of two others, as a decoder's mask covers its cache and its new tokens.
  for (const auto& [symbol, size] : sizes) {
    Bindings longer = sizes;
    longer[symbol] = 2 * size;
    if (sizes.size() <= most_sizes_to_vary && works(longer, Style::varied)) return;
  }
}

void Lowering::quantize(const TensorNames& tensor_names) {
  report(options_.progress, "choosing scales", 0, 1);
  const Calibration& calibration = options_.calibration;
  const Precision precision = options_.precision;
  const ValueNames names = name_values(checked_.graph, checked_.input_names, tensor_names);
  if (calibrator_) {
    quantizer_.emplace(*sites_, calibrator_->scales(calibration, precision), precision, &*calibrator_);
    if (!calibration.cache.empty())
      write_cache(calibration.cache, calibrator_->ranges(calibration, precision), names, calibration.method);
  } else {
    const Ranges ranges = read_cache(calibration.cache, *sites_, names);
    quantizer_.emplace(*sites_, scales_for(*sites_, ranges, precision), precision, nullptr);
    if (!quantizer_->has_layers() && !sites_->layers().empty()) {
      const auto wanted = names.find(sites_->all().front().value);
      throw Error({.where = format("calibration cache '{}'", calibration.cache.string()),
                   .cause = format("it names none of the tensors that this model's layers read{}",
                                   wanted == names.end() ? "" : format(", such as '{}'", wanted->second)),
                   .fix = "use this model's own cache, or delete the file and calibrate on samples"});
    }
  }
  calibrator_.reset();
  first_choice_.reasons = quantizer_->without_range();
  first_choice_.reasons.insert(sites_->left_wide().begin(), sites_->left_wide().end());
}

Graph Lowering::graph_for(const Choice& choice) const {
  const Graph& floats = checked_.graph;
  Graph graph = quantizer_ ? quantizer_->rewrite(floats, choice.unquantized) : with_outputs(floats, floats.outputs);
  if (!has_8_bits(options_.precision)) return graph;
  return with_widening_products(std::move(graph),
                                [&](const Node& node) { return !choice.unquantized.contains(node.source); });
}

}  // namespace ingot::precision
