// Finds the layers to widen.
#pragma once

#include "precision/layers.hpp"

namespace ingot::precision {

/// The error when the layers with these flags are wide. A `quick` measure may use fewer samples.
using Trial = std::function<double(const std::vector<bool>& wide, bool quick)>;

/// Measures what each layer's rounding costs alone, and widens those that cost the most for their multiply-adds, until
/// the error is within `max_error` or all are wide. It takes about 70 trials at most, however many layers there are.
std::vector<bool> choose_layers_to_widen(std::span<const Layer> layers, double max_error, const Trial& trial);

}  // namespace ingot::precision
