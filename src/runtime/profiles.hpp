// Chooses values for a model's symbols: the sizes to tune for, or to measure at.
#pragma once

#include "ingot/engine.hpp"
#include "ir/graph.hpp"

namespace ingot {

/// The sizes that `given` fixes, and for the rest those of `preferred` or plausible ones that pass the model's checks.
/// Throws if a name is not an input's, or if the model cannot take the shapes.
Bindings profile_for(const Model& model, const Shapes& given, const Bindings& preferred = {});

/// Batches of 1 and of 32. Fewer if they come to the same, or if the model's checks reject every guess.
std::vector<Bindings> default_profiles(const Model& model);

/// One for each distinct set of shapes, or else the default ones.
std::vector<Bindings> choose_profiles(const Model& model, const std::vector<Shapes>& requested);

/// With shapes for the inputs that `range` leaves out. Throws if the model cannot take one, or if they are out of
/// order.
ShapeRange completed_range(const Model& model, const ShapeRange& range);

/// The sizes of the first profile, with a batch of one if the model takes that.
Bindings smallest_sizes(const Model& model, std::span<const Bindings> profiles);

}  // namespace ingot
