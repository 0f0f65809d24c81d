// Turns the user's batches into calls of a model, which are the same however the samples were batched.
#pragma once

#include "ingot/engine.hpp"
#include "ir/graph.hpp"
#include "precision/batches.hpp"

namespace ingot::precision {

/// Whether the model takes the ranks of these arrays.
bool has_ranks_of(const Model& model, const Arrays& arrays);

/// Calls `visit` with one sample at a time, or with as many as a fixed batch size needs. Only a model whose samples
/// affect each other gets the batches as they are. The arrays last until `visit` returns.
///
/// Throws if there is no sample or a bad one. That error, or one from `visit`, names the sample.
void for_each_call(Batches& batches, const Model& model, const std::vector<TensorInfo>& inputs, int threads,
                   const std::function<void(const Arrays&)>& visit);

}  // namespace ingot::precision
