// Every movement of a constant comes to this copy, so it bounds how quickly weights are folded and packed.
#include <algorithm>
#include <array>
#include <cstdlib>
#include <cstring>

#include "ir/tensor.hpp"

namespace ingot {
namespace {

/// Its steps are in bytes.
struct Axis {
  int64_t size = 1;
  int64_t from = 0;
  int64_t to = 0;
};

/// The two innermost loops of a copy, over runs of adjacent bytes.
struct Plane {
  Axis outer;
  Axis inner;
  int64_t run;
};

/// Drops the axes of size 1, and joins those that follow each other on both sides.
std::vector<Axis> joined_axes(const Ints& shape, const Ints& from, const Ints& to, int64_t width) {
  std::vector<Axis> axes;
  for (size_t i = 0; i < shape.size(); ++i) {
    if (shape[i] == 1) continue;
    Axis axis{shape[i], from[i] * width, to[i] * width};
    if (!axes.empty() && axes.back().from == axis.size * axis.from && axes.back().to == axis.size * axis.to) {
      axis.size *= axes.back().size;
      axes.pop_back();
    }
    axes.push_back(axis);
  }
  return axes;
}

Axis take_last(std::vector<Axis>& axes) {
  if (axes.empty()) return {};
  const Axis last = axes.back();
  axes.pop_back();
  return last;
}

Plane take_plane(std::vector<Axis>& axes, int64_t width) {
  const bool has_runs = !axes.empty() && axes.back().from == width && axes.back().to == width;
  const int64_t run = has_runs ? take_last(axes).size * width : width;
  const Axis inner = take_last(axes);
  // With the source's own innermost axis in the plane, whole cache lines are read as well as written.
  const auto adjacent = std::ranges::find(axes, run, &Axis::from);
  if (adjacent != axes.end()) std::rotate(adjacent, adjacent + 1, axes.end());
  return {take_last(axes), inner, run};
}

/// `run` is the plane's, or 0 if that is not known when compiling.
template <int64_t run>
void copy_runs(Plane plane, const std::byte* from, std::byte* to) {
  const auto [outer, inner, any_run] = plane;
  for (int64_t i = 0; i < outer.size; ++i, from += outer.from, to += outer.to) {
#pragma GCC unroll 4
    for (int64_t k = 0; k < inner.size; ++k) std::memcpy(to + k * inner.to, from + k * inner.from, run ? run : any_run);
  }
}

/// A large transpose goes through a buffer tile by tile, since rows a power of two apart evict each other from cache.
template <int64_t run>
void copy_plane(Plane plane, const std::byte* from, std::byte* to) {
  constexpr int64_t side = 64;
  const auto [outer, inner, _] = plane;
  if (outer.from != run || std::abs(inner.from) < side || outer.size * inner.size < side * side) {
    return copy_runs<run>(plane, from, to);
  }
  std::array<std::byte, side * side * run> tile;
  for (int64_t i = 0; i < outer.size; i += side) {
    const int64_t rows = std::min(side, outer.size - i);
    for (int64_t k = 0; k < inner.size; k += side) {
      const int64_t columns = std::min(side, inner.size - k);
      copy_runs<0>({{}, {columns, inner.from, side * run}, rows * run}, from + i * run + k * inner.from, tile.data());
      copy_runs<run>({{rows, run, outer.to}, {columns, side * run, inner.to}, run}, tile.data(),
                     to + i * outer.to + k * inner.to);
    }
  }
}

using PlaneCopy = void (*)(Plane, const std::byte*, std::byte*);

PlaneCopy plane_copy_for(int64_t run) {
  switch (run) {
    case 1: return copy_plane<1>;
    case 2: return copy_plane<2>;
    case 4: return copy_plane<4>;
    case 8: return copy_plane<8>;
    case 16: return copy_runs<16>;
    default: return copy_runs<0>;
  }
}

void copy_planes(std::span<const Axis> axes, PlaneCopy copy, const Plane& plane, const std::byte* from, std::byte* to) {
  if (axes.empty()) return copy(plane, from, to);
  const Axis axis = axes.front();
  for (int64_t i = 0; i < axis.size; ++i)
    copy_planes(axes.subspan(1), copy, plane, from + i * axis.from, to + i * axis.to);
}

}  // namespace

void copy_strided(const Ints& shape, const Tensor& from, const Strided& source, Tensor& to, const Strided& target) {
  if (element_count(shape) == 0) return;
  if (from.dtype() == DType::list) refuse_non_numeric(from.dtype());
  const auto width = static_cast<int64_t>(size_of(from.dtype()));
  std::vector<Axis> axes = joined_axes(shape, source.strides, target.strides, width);
  const Plane plane = take_plane(axes, width);
  copy_planes(axes, plane_copy_for(plane.run), plane, from.data() + source.start * width,
              to.data() + target.start * width);
}

}  // namespace ingot
