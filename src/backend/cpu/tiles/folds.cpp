// Reductions of tiles.
#include <algorithm>
#include <array>

#include "backend/cpu/tiles/functions.hpp"
#include "backend/cpu/tiles/simd.hpp"
#include "ir/scalar_arrays.hpp"

namespace ingot::cpu {
namespace {

template <Fn fn, class Total, class T>
void fold_each(int64_t count, const T* values, Total* totals) {
#pragma omp simd
  for (int64_t i = 0; i < count; ++i) totals[i] = ScalarFunction<fn>::call(totals[i], static_cast<Total>(values[i]));
}

/// Folds `count` values, a positive multiple of `width`, into `width` partial results.
template <Fn fn, int64_t width, class T>
std::array<T, width> fold_to_width(int64_t count, const T* values) {
  std::array<T, width> parts;
  std::copy_n(values, width, parts.data());
  for (int64_t done = width; done < count; done += width) fold_each<fn>(width, values + done, parts.data());
  return parts;
}

/// Folds as many whole groups of `width` as there are, and the rest in narrower ones. A tile is too short for the
/// rounding errors of the partial results to build up.
template <Fn fn, int64_t width = 64, class Total, class T>
Total fold_all(int64_t count, const T* values, Total total) {
  if constexpr (width < 16 || fn == Fn::mul) {
    for (int64_t i = 0; i < count; ++i) total = ScalarFunction<fn>::call(total, static_cast<Total>(values[i]));
    return total;
  } else {
    const int64_t whole = count / width * width;
    if (whole > 0) {
      const auto parts = fold_to_width<fn, width>(whole, values);
      const auto vector = fold_to_width<fn, 16>(width, parts.data());
      total = fold_all<fn, 1>(4, fold_to_width<fn, 4>(16, vector.data()).data(), total);
    }
    return fold_all<fn, width / 4>(count - whole, values + whole, total);
  }
}

/// Folds the upper half of the rows into the lower until one is left, so that short rows still fill vectors.
template <Fn fn, class Total, class T>
void fold_by_halves(TileShape shape, const T* values, Total* totals) {
  std::array<T, max_tile_elements / 2> halves;
  for (int64_t rows = shape.rows; rows > 0; rows /= 2, values = halves.data()) {
    if (rows % 2 != 0) fold_each<fn>(shape.lanes, values + (rows - 1) * shape.lanes, totals);
    const int64_t half = rows / 2 * shape.lanes;
    const std::array<const void*, 2> operands = {values, values + half};
    apply_to_arrays<fn, T>(half, operands.data(), halves.data());
  }
}

template <Fn fn, class T>
void fold(TileShape shape, const void* tile, int64_t row_stride, void* totals, TileStrides strides) {
  using Total = std::conditional_t<total_dtype(fn, dtype_of<T>) == DType::f64, double, T>;
  const bool is_dense = TileStrides{row_stride, 1}.is_dense(shape);
  if (is_dense && strides.is_dense(shape)) {
    shape = {1, shape.size()};
    strides.lane = 1;
  } else if (is_dense && strides.row == 0 && (strides.lane == 0 || shape.lanes == 1)) {
    shape = {1, shape.size()};
    strides.lane = 0;
  } else if (is_dense && strides.row == 0 && fn != Fn::mul) {
    return fold_by_halves<fn>(shape, static_cast<const T*>(tile), static_cast<Total*>(totals));
  }
  for (int64_t r = 0; r < shape.rows; ++r) {
    const T* values = static_cast<const T*>(tile) + r * row_stride;
    Total* row_totals = static_cast<Total*>(totals) + r * strides.row;
    if (strides.lane == 0) {
      *row_totals = fold_all<fn>(shape.lanes, values, *row_totals);
    } else {
      fold_each<fn>(shape.lanes, values, row_totals);
    }
  }
}

}  // namespace

FoldFunction fold_function(Fn fn, DType dtype) {
  const FoldFunction function = visit_dtype(dtype, [&]<class Stored>() -> FoldFunction {
    using T = ArithmeticType<Stored>;
    constexpr bool is_common = std::is_same_v<T, float>;
    if constexpr (!std::is_same_v<T, bool>) {
      if (fn == Fn::add) return best_version<&fold<Fn::add, T>, is_common>();
      if (fn == Fn::mul) return best_version<&fold<Fn::mul, T>, false>();
    }
    if (fn == Fn::min) return best_version<&fold<Fn::min, T>, is_common>();
    return fn == Fn::max ? best_version<&fold<Fn::max, T>, is_common>() : nullptr;
  });
  require(function != nullptr, "{} cannot be reduced with {}", dtype, name_of(fn));
  return function;
}

}  // namespace ingot::cpu
