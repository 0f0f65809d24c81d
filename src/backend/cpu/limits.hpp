// The most that this processor can do, found by trying.
#pragma once

#include <map>
#include <optional>
#include <string>

namespace ingot::cpu {

/// Operations in a second with all factors in registers: "fp32", "fp64", "int8", and "bf16" if it has instructions for
/// that. Empty for a processor without AVX2.
std::map<std::string, double> measure_peaks(int threads);

/// Bytes in a second, by the size of the memory that the threads pass over together. Empty without AVX2 too.
std::map<std::size_t, double> measure_bandwidths(int threads);

/// How many of a graph's operations in a second a product in `precision` could do under this tactic. Nothing if it runs
/// on a unit that `peaks` does not cover.
std::optional<double> product_peak(const std::map<std::string, double>& peaks, std::string_view precision,
                                   std::string_view tactic);

}  // namespace ingot::cpu
