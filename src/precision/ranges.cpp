#include "precision/ranges.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <numeric>
#include <ranges>

namespace ingot {

RangeMethod range_method_named(std::string_view name) {
  constexpr auto names = std::to_array<std::string_view>({"auto", "minmax", "percentile", "entropy", "mse"});
  const auto* found = std::ranges::find(names, name);
  if (found != names.end()) return static_cast<RangeMethod>(found - names.begin());
  throw Error({.cause = format("there is no calibration method named '{}'", name),
               .fix = format("choose one of {}", fmt::join(names, ", "))});
}

namespace precision {
namespace {

/// Zeros are exact in any range, so they are not counted.
double percentile_range(const Histogram& histogram, double percentile) {
  double beyond = 0;
  for (const Bin& bin : histogram | std::views::drop(1)) beyond += bin.count * (1 - percentile / 100);
  for (const Bin& bin : histogram | std::views::drop(1) | std::views::reverse) {
    if (bin.count > beyond) return bin.high - (bin.high - bin.low) * beyond / bin.count;
    beyond -= bin.count;
  }
  return histogram.back().high;
}

std::vector<double> in_equal_cells(const Histogram& histogram, size_t count) {
  std::vector<double> cells(count);
  const double per_unit = static_cast<double>(count) / histogram.back().high;
  for (const Bin& bin : histogram | std::views::drop(1)) {
    const double low = bin.low * per_unit;
    const double high = bin.high * per_unit;
    for (auto cell = std::min(static_cast<size_t>(low), count - 1); cell < count; ++cell) {
      const auto start = static_cast<double>(cell);
      cells[cell] +=
          high > low ? bin.count * (std::min(high, start + 1) - std::max(low, start)) / (high - low) : bin.count;
      if (start + 1 >= high) break;
    }
  }
  return cells;
}

/// The Kullback-Leibler divergence between the cells with all beyond `kept` clipped, and the kept ones with each
/// level's count spread evenly.
double divergence(const std::vector<double>& cells, size_t kept, size_t levels) {
  const double total = std::accumulate(cells.begin(), cells.end(), 0.0);
  const double inside = std::accumulate(cells.begin(), cells.begin() + kept, 0.0);
  double sum = 0;
  for (size_t level = 0; level < levels; ++level) {
    const size_t first = level * kept / levels;
    const auto members = std::span(cells).subspan(first, (level + 1) * kept / levels - first);
    const auto filled = static_cast<double>(std::ranges::count_if(members, [](double count) { return count > 0; }));
    const double spread = filled > 0 ? std::accumulate(members.begin(), members.end(), 0.0) / filled / inside : 0;
    for (size_t cell = first; cell < first + members.size(); ++cell) {
      const double share = (cells[cell] + (cell + 1 == kept ? std::max(total - inside, 0.0) : 0)) / total;
      // A level that holds only clipped values is as unlikely as one element.
      if (share > 0) sum += share * std::log(share / (spread > 0 ? spread : std::min(1 / total, share)));
    }
  }
  return sum;
}

double entropy_range(const Histogram& histogram, int levels) {
  constexpr size_t cells_per_level = 16;
  const std::vector<double> cells = in_equal_cells(histogram, cells_per_level * levels);
  size_t best = cells.size();
  double least = divergence(cells, best, levels);
  for (size_t kept = best; kept >= 2 * static_cast<size_t>(levels); kept -= cells_per_level) {
    if (const double lost = divergence(cells, kept, levels); lost < least)
      std::tie(least, best) = std::pair(lost, kept);
  }
  return histogram.back().high * static_cast<double>(best) / static_cast<double>(cells.size());
}

}  // namespace

double quantization_error(const Histogram& histogram, double range, int levels) {
  const double step = range / levels;
  double error = 0;
  for (const Bin& bin : histogram | std::views::drop(1)) {
    const double value = (bin.low + bin.high) / 2;
    const double clipped = std::max(value - range, 0.0);
    error += bin.weight * (value < step / 2 ? value * value : step * step / 12 + clipped * clipped);
  }
  return error;
}

double least_error_range(const Histogram& histogram, int levels) {
  constexpr double tries_per_octave = 16;
  constexpr int octaves = 6;
  double best = histogram.back().high;
  double least = quantization_error(histogram, best, levels);
  for (int i = 1; i <= octaves * tries_per_octave; ++i) {
    const double range = histogram.back().high * std::exp2(-i / tries_per_octave);
    if (const double error = quantization_error(histogram, range, levels); error < least)
      std::tie(least, best) = std::pair(error, range);
  }
  return best;
}

double choose_range(const Statistics& statistics, const Calibration& calibration, int levels) {
  if (calibration.method == RangeMethod::minmax) return statistics.peak();
  const std::vector<double> ones(statistics.channels(), 1);
  const Histogram histogram = statistics.histogram(ones, ones);
  if (calibration.method == RangeMethod::percentile) return percentile_range(histogram, calibration.percentile);
  if (calibration.method == RangeMethod::entropy) return entropy_range(histogram, levels);
  return least_error_range(histogram, levels);
}

}  // namespace precision
}  // namespace ingot
