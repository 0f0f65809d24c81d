// A scale for each channel of an activation costs nothing to run, since it folds into the epilogue before and the
// weights after. It moves rounding error from the activation into those weights, so the two must be balanced.
#pragma once

#include "precision/sites.hpp"
#include "precision/statistics.hpp"

namespace ingot::precision {

/// The largest int8 or uint8 code.
inline int levels_of(const Site& site) { return site.is_signed ? 127 : 255; }

/// The scales that leave the least relative error in what the site's readers compute. Scales can fit the
/// samples too closely, so each kind is judged on samples that it was not chosen on.
std::vector<float> balanced_scales(const Sites& sites, size_t site, const Halves& halves);

}  // namespace ingot::precision
