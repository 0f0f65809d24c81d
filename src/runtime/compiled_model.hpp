#pragma once

#include <mutex>

#include "backend/common/program.hpp"
#include "ingot/engine.hpp"
#include "runtime/container.hpp"
#include "runtime/self_test.hpp"

namespace ingot {

/// What an engine's file says of the build that wrote it.
struct Origin {
  std::string release;
  std::string hardware;  ///< See `hardware_name`.
  std::optional<SelfTest> self_test;
};

/// All that an engine needs to be compiled again on any device.
struct Recipe {
  Model model;  ///< Simplified.
  Precision precision = Precision::fp32;
  std::vector<Bindings> profiles = {};
  std::set<std::string> wide_layers = {};  ///< See CompileOptions.
  std::optional<Accuracy> accuracy = {};
  /// The same model for inputs of other ranks, if it leaves them open. Not yet simplified. See other_ranks.hpp.
  std::vector<Model> other_ranks = {};
  std::vector<ShapeRange> ranges = {};
  std::optional<Origin> origin = {};  ///< Of a loaded engine.
  SourceFile source = {};             ///< Call its `require_unchanged` before reading the weights of `model`.
};

/// What an engine and its contexts share.
struct CompiledModel {
  /// `device` is usable. `saved_tuning` comes from the same kind of device, or is empty.
  CompiledModel(Recipe recipe, Device device, int threads, std::string_view saved_tuning, const Progress& progress);

  /// One of the recipe's `other_ranks`, which the first caller compiles.
  std::shared_ptr<const CompiledModel> other_rank(const Model& model) const;

  int threads() const { return threads_; }

  Recipe recipe;
  Device device;
  std::vector<TensorInfo> inputs;
  std::vector<TensorInfo> outputs;
  std::unique_ptr<const Program> program;
  bool has_state = false;
  /// Set if callers cannot bring the buffers, as `enqueue` needs them to.
  std::optional<Diagnosis> why_no_buffers;

 private:
  int threads_;
  mutable std::mutex mutex_;
  mutable std::map<const Model*, std::shared_ptr<const CompiledModel>> other_ranks_;
};

/// The shapes of the model's inputs at these sizes.
Shapes input_shapes_at(const Model& model, const Bindings& bindings);

/// As an engine shows them.
void describe_interface(const Recipe& recipe, std::vector<TensorInfo>& inputs, std::vector<TensorInfo>& outputs);

/// The names and types of `values`.
std::vector<TensorInfo> describe(const std::vector<std::string>& names, const Values& values);

}  // namespace ingot
