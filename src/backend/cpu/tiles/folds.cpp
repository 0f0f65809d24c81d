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

/// Keeps a vector of partial results. A tile is too short for their rounding errors to build up.
template <Fn fn, class Total, class T>
void fold_all(int64_t count, const T* values, Total& total) {
  constexpr int64_t width = 16;
  int64_t done = 0;
  if (count >= width) {
    std::array<std::conditional_t<fn == Fn::mul, Total, T>, width> parts;
    std::copy_n(values, width, parts.data());
    for (done = width; done + width <= count; done += width) fold_each<fn>(width, values + done, parts.data());
    fold_each<fn>(width / 2, parts.data() + width / 2, parts.data());
    fold_each<fn>(width / 4, parts.data() + width / 4, parts.data());
    for (int64_t i = 0; i < width / 4; ++i) total = ScalarFunction<fn>::call(total, static_cast<Total>(parts[i]));
  }
  for (; done < count; ++done) total = ScalarFunction<fn>::call(total, static_cast<Total>(values[done]));
}

template <Fn fn, class T>
void fold(TileShape shape, const void* tile, void* totals, TileStrides strides) {
  using Total = std::conditional_t<total_dtype(fn, dtype_of<T>) == DType::f64, double, T>;
  if (strides.is_dense(shape)) {
    shape = {1, shape.size()};
    strides.lane = 1;
  } else if (strides.row == 0 && (strides.lane == 0 || shape.lanes == 1)) {
    shape = {1, shape.size()};
    strides.lane = 0;
  }
  for (int64_t r = 0; r < shape.rows; ++r) {
    const T* values = static_cast<const T*>(tile) + r * shape.lanes;
    Total* row_totals = static_cast<Total*>(totals) + r * strides.row;
    if (strides.lane == 0) {
      Total total = *row_totals;
      fold_all<fn>(shape.lanes, values, total);
      *row_totals = total;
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
