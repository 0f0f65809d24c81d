// Moves tiles between tensors and dense storage. Only the size of an element matters here.
#include <algorithm>
#include <cstring>
#include <utility>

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

/// Copies a square of 4 by 4 whose columns are contiguous in `from`, and whose rows are in `to`.
void transpose_square(const std::uint32_t* from, int64_t column_step, std::uint32_t* to, int64_t row_step) {
  using Four [[gnu::vector_size(16), gnu::aligned(4)]] = std::uint32_t;
  const auto column = [&](int64_t i) -> Four { return *reinterpret_cast<const Four*>(from + i * column_step); };
  const Four top_left = __builtin_shufflevector(column(0), column(1), 0, 4, 1, 5);
  const Four top_right = __builtin_shufflevector(column(2), column(3), 0, 4, 1, 5);
  const Four bottom_left = __builtin_shufflevector(column(0), column(1), 2, 6, 3, 7);
  const Four bottom_right = __builtin_shufflevector(column(2), column(3), 2, 6, 3, 7);
  *reinterpret_cast<Four*>(to) = __builtin_shufflevector(top_left, top_right, 0, 1, 4, 5);
  *reinterpret_cast<Four*>(to + row_step) = __builtin_shufflevector(top_left, top_right, 2, 3, 6, 7);
  *reinterpret_cast<Four*>(to + 2 * row_step) = __builtin_shufflevector(bottom_left, bottom_right, 0, 1, 4, 5);
  *reinterpret_cast<Four*>(to + 3 * row_step) = __builtin_shufflevector(bottom_left, bottom_right, 2, 3, 6, 7);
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
bool transpose(TileShape shape, const std::uint32_t* from, TileStrides source, std::uint32_t* to, TileStrides target) {
  if (source.row != 1 || target.lane != 1 || source.lane == 1) return false;
  const bool to_interleaved = shape.lanes < 4 && target.row == shape.lanes;
  if (to_interleaved || (shape.rows < 4 && source.lane == shape.rows)) {
    const int64_t planes = to_interleaved ? shape.lanes : shape.rows;
    const int64_t step = to_interleaved ? source.lane : target.row;
    if (planes == 2) weave<2>(to_interleaved, shape.size() / planes, from, to, step);
    if (planes == 3) weave<3>(to_interleaved, shape.size() / planes, from, to, step);
    return planes > 1;
  }
  if (source.lane == 0 || shape.rows < 4 || shape.lanes < 4) return false;
  for (int64_t next_lane = 0; next_lane < shape.lanes; next_lane += 4) {
    for (int64_t next_row = 0; next_row < shape.rows; next_row += 4) {
      const int64_t r = std::min(next_row, shape.rows - 4);
      const int64_t l = std::min(next_lane, shape.lanes - 4);
      transpose_square(from + source.at(r, l), source.lane, to + target.at(r, l), target.row);
    }
  }
  return true;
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
  if constexpr (sizeof(Word) == 4) {
    if (transpose(shape, in, source, out, target)) return;
  }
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
