// Builds an engine in lower precision, and checks it against fp32.
#pragma once

#include "precision/lowering.hpp"
#include "runtime/compiled_model.hpp"

namespace ingot::precision {

/// The relative L2 error that the guard allows. Infinite for fp32.
double default_max_error(Precision precision);

/// Throws if an option of the precision makes no sense. A cache that was given as the samples becomes the cache.
BuildOptions checked_options(BuildOptions options);

/// The user's words for the model's nodes.
struct Naming {
  TensorNames tensor_names;
  Sources pinned;
};

/// `recipe` holds the simplified model. It is compiled for `device` once, unless that engine fails the check.
std::shared_ptr<const CompiledModel> compile_guarded(Recipe recipe, Device device, const BuildOptions& options,
                                                     Batches& batches, const Naming& naming);

}  // namespace ingot::precision
