// The ways from a histogram to the magnitude at which integers with `levels` steps above zero end.
#pragma once

#include "ingot/accuracy.hpp"
#include "precision/statistics.hpp"

namespace ingot::precision {

/// The weighted sum of the squared errors of rounding and clipping.
double quantization_error(const Histogram& histogram, double range, int levels);

double least_error_range(const Histogram& histogram, int levels);

/// For one scale that serves all channels. RangeMethod::automatic counts as mse.
double choose_range(const Statistics& statistics, const Calibration& calibration, int levels);

}  // namespace ingot::precision
