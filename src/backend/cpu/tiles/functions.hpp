// The precompiled functions that tiles are computed with, each for the best instruction set at hand.
#pragma once

#include "ir/dim.hpp"
#include "ir/scalar.hpp"

namespace ingot::cpu {

/// A few float32 tiles of this size fit in the first-level cache.
constexpr int64_t max_tile_elements = 1024;

struct TileShape {
  int64_t rows = 1;
  int64_t lanes = 1;

  int64_t size() const { return rows * lanes; }
  bool operator==(const TileShape&) const = default;
};

/// Element (r, l) of a tile lies `r * row + l * lane` elements after the first.
struct TileStrides {
  int64_t row = 0;
  int64_t lane = 0;

  int64_t at(int64_t r, int64_t l) const { return r * row + l * lane; }
  bool is_dense(TileShape shape) const {
    return (shape.lanes == 1 || lane == 1) && (shape.rows == 1 || row == shape.lanes);
  }
};

template <class T>
struct TileView {
  T* data;
  TileStrides strides;

  T& at(int64_t r, int64_t l) const { return data[strides.at(r, l)]; }
};

ArrayFunction array_function(Fn fn, DType dtype);
ArrayFunction convert_function(DType from, DType to);
/// Writes one bool: whether any float32 is finite but too large for float16.
ArrayFunction half_range_function();

/// Folds a tile with contiguous rows into totals, whose lane stride is 1 or 0. A stride of 0 gathers that whole axis.
using FoldFunction = void (*)(TileShape shape, const void* tile, int64_t row_stride, void* totals, TileStrides strides);
FoldFunction fold_function(Fn fn, DType dtype);

/// The type of those totals. Long float32 sums and products need float64 to stay accurate.
constexpr DType total_dtype(Fn fn, DType dtype) {
  return dtype == DType::f32 && (fn == Fn::add || fn == Fn::mul) ? DType::f64 : dtype;
}

using CopyFunction = void (*)(TileShape shape, const void* from, TileStrides source, void* to, TileStrides target);
CopyFunction copy_function(size_t element_bytes);

/// Element (r, l) is element `start + strides.at(r, l) + offsets.at(r, l)` of `data`, or `*fill` where `mask` is false.
struct Scattered {
  const void* data;
  int64_t start;
  TileStrides strides;
  TileView<const int64_t> offsets;
  TileView<const bool> mask;
  const void* fill;
};

using GatherFunction = void (*)(TileShape shape, const Scattered& from, void* to, int64_t row_stride);
GatherFunction gather_function(size_t element_bytes);

/// Copies indices, and tells whether all of them lie in [0, limit).
bool copy_indices_below(int64_t limit, int64_t count, const int64_t* from, int64_t* to);

}  // namespace ingot::cpu
