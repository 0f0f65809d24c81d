// All that is learnt about a model before anything is chosen: its ranges, its scales, and some examples to judge by.
#pragma once

#include "ingot/build.hpp"
#include "precision/batches.hpp"
#include "precision/comparison.hpp"
#include "precision/names.hpp"
#include "precision/quantize.hpp"

namespace ingot::precision {

constexpr bool has_8_bits(Precision precision) { return precision == Precision::int8 || precision == Precision::fp8; }

/// What stays wider than was asked for.
struct Choice {
  Sources unquantized = {};  ///< Layers that could be quantized, and are not.
  Sources wide = {};         ///< The nodes that compute in float32.
  Reasons reasons = {};      ///< For both, and for the layers that cannot be quantized.
};

class Lowering {
 public:
  /// Runs the samples, or synthetic ones no larger than `sizes`. `model` is simplified.
  Lowering(const Model& model, const Bindings& sizes, const BuildOptions& options, Batches& batches,
           const TensorNames& tensor_names);

  const Comparison& comparison() const { return comparison_; }
  /// The model with the comparison's outputs.
  const Model& checked_model() const { return checked_; }
  /// A few of the calls, evenly spread. There are none if no input was at hand that the model takes.
  std::span<const Example> examples() const { return examples_; }
  /// What ranges and shapes demand, whatever the error.
  const Choice& first_choice() const { return first_choice_; }

  /// The checked model's graph, with all its outputs.
  Graph graph_for(const Choice& choice) const;

 private:
  Example run_example(const Engine& reference, Arrays inputs);
  void run_samples(const Engine& reference, const Model& model, Batches& batches);
  void run_synthetic(const Engine& reference, const Model& model, Bindings sizes);
  void quantize(const TensorNames& tensor_names);
  void require_scales() const;

  const BuildOptions& options_;
  Comparison comparison_;
  Model checked_;
  TurnCounter turn_counter_;
  std::vector<Example> examples_;
  Choice first_choice_;
  std::optional<Sites> sites_;
  std::optional<Calibrator> calibrator_;
  std::optional<Quantizer> quantizer_;
};

}  // namespace ingot::precision
