// Moves tiles between tensors and dense storage. Only the size of an element matters here.
#include <algorithm>
#include <cstring>
#include <utility>

#include "backend/cpu/products/vector.hpp"
#include "backend/cpu/tiles/functions.hpp"
#include "backend/cpu/tiles/simd.hpp"

namespace ingot::cpu {
namespace {

/// Calls `write(start, bytes)` for pieces that cover `total` bytes. Their size is a compile-time constant, so that each
/// is one vector move; the last piece overlaps the one before it instead of leaving a scalar tail.
template <size_t smallest, size_t piece = 64, class Write>
void cover(size_t total, const Write& write) {
  if (total >= piece) {
    for (size_t start = 0; start + piece < total; start += piece) write(start, std::integral_constant<size_t, piece>());
    write(total - piece, std::integral_constant<size_t, piece>());
  } else if constexpr (piece > smallest) {
    cover<smallest, piece / 2>(total, write);
  }
}

template <class Word>
void copy_row(int64_t count, const Word* from, int64_t from_step, Word* to, int64_t to_step) {
  auto* target = reinterpret_cast<std::byte*>(to);
  if (to_step == 1 && from_step == 1) {
    const auto* source = reinterpret_cast<const std::byte*>(from);
    cover<sizeof(Word)>(count * sizeof(Word),
                        [&](size_t start, auto bytes) { std::memcpy(target + start, source + start, bytes); });
  } else if (to_step == 1 && from_step == 0) {
    cover<sizeof(Word)>(count * sizeof(Word), [&, value = *from](size_t start, auto bytes) {
      auto* piece = reinterpret_cast<Word*>(target + start);
#pragma omp simd
      for (size_t i = 0; i < bytes / sizeof(Word); ++i) piece[i] = value;
    });
  } else {
#pragma GCC unroll 4
    for (int64_t i = 0; i < count; ++i) to[i * to_step] = from[i * from_step];
  }
}

/// Copies a square whose columns are contiguous in `from`, and whose rows are in `to`. Zipping the first half of the
/// vectors with the second rotates the bits of each element's place by one, and so in the end swaps row and column.
template <int... lanes>
void transpose_square(std::integer_sequence<int, lanes...> /*all*/, const std::uint32_t* from, int64_t column_step,
                      std::uint32_t* to, int64_t row_step) {
  constexpr int side = sizeof...(lanes);
  using Vector = typename Unaligned<std::uint32_t, side>::Vector;
  Vector lines[side] = {*reinterpret_cast<const Vector*>(from + lanes * column_step)...};
#pragma GCC unroll 4
  for (int round = 1; round < side; round *= 2) {
    const Vector old[side] = {lines[lanes]...};
#pragma GCC unroll 8
    for (int i = 0; i < side / 2; ++i) {
      lines[2 * i] = __builtin_shufflevector(old[i], old[i + side / 2], (lanes / 2 + lanes % 2 * side)...);
      lines[2 * i + 1] = __builtin_shufflevector(old[i], old[i + side / 2], ((lanes + side) / 2 + lanes % 2 * side)...);
    }
  }
  ((*reinterpret_cast<Vector*>(to + lanes * row_step) = lines[lanes]), ...);
}

template <int side>
void transpose_squares(TileShape shape, const std::uint32_t* from, TileStrides source, std::uint32_t* to,
                       TileStrides target) {
  for (int64_t next_lane = 0; next_lane < shape.lanes; next_lane += side) {
    for (int64_t next_row = 0; next_row < shape.rows; next_row += side) {
      const int64_t r = std::min(next_row, shape.rows - side);
      const int64_t l = std::min(next_lane, shape.lanes - side);
      transpose_square(std::make_integer_sequence<int, side>(), from + source.at(r, l), source.lane,
                       to + target.at(r, l), target.row);
    }
  }
}

/// Copies between `planes` rows that lie `step` apart and one array that interleaves them, such as RGB pixels.
template <int64_t planes, class Word>
void weave(bool to_interleaved, int64_t count, const Word* from, Word* to, int64_t step) {
  if (to_interleaved) {
#pragma omp simd
    for (int64_t i = 0; i < count; ++i) {
#pragma GCC unroll 4
      for (int64_t plane = 0; plane < planes; ++plane) to[i * planes + plane] = from[plane * step + i];
    }
  } else {
#pragma omp simd
    for (int64_t i = 0; i < count; ++i) {
#pragma GCC unroll 4
      for (int64_t plane = 0; plane < planes; ++plane) to[plane * step + i] = from[i * planes + plane];
    }
  }
}

/// Transposes with vector shuffles, if the rows are contiguous on one side and the columns on the other.
template <class Word>
bool transpose(TileShape shape, const Word* from, TileStrides source, Word* to, TileStrides target) {
  if (source.row != 1 || target.lane != 1 || source.lane == 1) return false;
  const bool to_interleaved = shape.lanes < 4 && target.row == shape.lanes;
  if (to_interleaved || (shape.rows < 4 && source.lane == shape.rows)) {
    const int64_t planes = to_interleaved ? shape.lanes : shape.rows;
    const int64_t step = to_interleaved ? source.lane : target.row;
    if (planes == 2) weave<2>(to_interleaved, shape.size() / planes, from, to, step);
    if (planes == 3) weave<3>(to_interleaved, shape.size() / planes, from, to, step);
    return planes > 1;
  }
  if constexpr (sizeof(Word) == 4) {
    const int64_t shorter = std::min(shape.rows, shape.lanes);
    if (source.lane == 0 || shorter < 4) return false;
    if (shorter >= 16 && processor().vectors == InstructionSet::avx512) {
      Versions<&transpose_squares<16>>::avx512(shape, from, source, to, target);
    } else {
      transpose_squares<4>(shape, from, source, to, target);
    }
  }
  return sizeof(Word) == 4;
}

template <class Word>
void copy(TileShape shape, const void* from, TileStrides source, void* to, TileStrides target) {
  const auto* in = static_cast<const Word*>(from);
  auto* out = static_cast<Word*>(to);
  const auto swap_axes = [&] {
    std::swap(shape.rows, shape.lanes);
    std::swap(source.row, source.lane);
    std::swap(target.row, target.lane);
  };
  if (source.row == source.lane * shape.lanes && target.row == target.lane * shape.lanes) {
    shape = {1, shape.size()};
  } else if (shape.lanes == 1 || target.row == 1) {
    swap_axes();
  }
  if (transpose(shape, in, source, out, target)) return;
  const bool rows_are_vectors = target.lane == 1 && (source.lane == 0 || source.lane == 1);
  if (!rows_are_vectors && shape.lanes < std::min<int64_t>(shape.rows, 4)) swap_axes();
  for (int64_t r = 0; r < shape.rows; ++r) {
    copy_row(shape.lanes, in + r * source.row, source.lane, out + r * target.row, target.lane);
  }
}

template <class Word>
void gather(TileShape shape, const Scattered& scattered, void* to, int64_t row_stride) {
  const Scattered from = scattered;  // A copy, which the stores below cannot change.
  const auto element = [&](int64_t r, int64_t l) {
    if (!from.mask.at(r, l)) return static_cast<const Word*>(from.fill);
    return static_cast<const Word*>(from.data) + (from.start + from.strides.at(r, l) + from.offsets.at(r, l));
  };
  const bool rows_are_whole = from.offsets.strides.lane == 0 && from.mask.strides.lane == 0;
  const bool is_plain = from.offsets.strides.lane == 1 && from.strides.lane == 0 && from.mask.strides.lane == 0;
  for (int64_t r = 0; r < shape.rows; ++r) {
    Word* row = static_cast<Word*>(to) + r * row_stride;
    if (is_plain && from.mask.at(r, 0)) {
      const Word* table = static_cast<const Word*>(from.data) + (from.start + from.strides.at(r, 0));
      const int64_t* offsets = &from.offsets.at(r, 0);
#pragma GCC unroll 8
      for (int64_t l = 0; l < shape.lanes; ++l) row[l] = table[offsets[l]];
    } else if (rows_are_whole) {
      copy_row(shape.lanes, element(r, 0), from.mask.at(r, 0) ? from.strides.lane : 0, row, 1);
    } else {
      for (int64_t l = 0; l < shape.lanes; ++l) row[l] = *element(r, l);
    }
  }
}

void copy_indices(int64_t count, const int64_t* from, int64_t* to, std::uint64_t* greatest) {
  std::uint64_t most = 0;
#pragma omp simd reduction(max : most)
  for (int64_t i = 0; i < count; ++i) {
    const auto index = static_cast<std::uint64_t>(to[i] = from[i]);
    most = index > most ? index : most;
  }
  *greatest = most;
}

template <class Visit>
auto visit_word(size_t bytes, Visit visit) {
  if (bytes == 1) return visit(std::uint8_t{});
  if (bytes == 2) return visit(std::uint16_t{});
  return bytes == 4 ? visit(std::uint32_t{}) : visit(std::uint64_t{});
}

}  // namespace

CopyFunction copy_function(size_t element_bytes) {
  return visit_word(element_bytes, []<class Word>(Word) { return best_version<&copy<Word>, sizeof(Word) != 2>(); });
}

bool copy_indices_below(int64_t limit, int64_t count, const int64_t* from, int64_t* to) {
  static const auto copy_all = best_version<&copy_indices>();
  std::uint64_t greatest = 0;
  copy_all(count, from, to, &greatest);
  return std::cmp_less(greatest, limit);
}

GatherFunction gather_function(size_t element_bytes) {
  return visit_word(element_bytes, []<class Word>(Word) { return best_version<&gather<Word>, sizeof(Word) == 4>(); });
}

}  // namespace ingot::cpu
