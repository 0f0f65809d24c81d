#include "backend/cpu/products/panels.hpp"

#include <array>
#include <cstring>

#include "backend/cpu/kernel.hpp"
#include "backend/cpu/threads.hpp"
#include "backend/cpu/tiles/functions.hpp"
#include "backend/cpu/tiles/simd.hpp"

namespace ingot::cpu {
namespace {

/// A panel is packed in pieces of this many words, through a buffer in the first-level cache.
constexpr int64_t piece_words = 64;
using Buffer = std::array<std::uint32_t, piece_words * 64>;

/// Joins each few rows into one row of words.
template <class Factor>
void interleave(const void* from, int64_t words, int64_t width, void* to) {
  constexpr int64_t per_word = word_bytes / sizeof(Factor);
  for (int64_t w = 0; w < words; ++w) {
    const Factor* rows = static_cast<const Factor*>(from) + w * per_word * width;
#pragma omp simd
    for (int64_t i = 0; i < width; ++i) {
      std::uint32_t word = 0;
#pragma GCC unroll 4
      for (int64_t k = 0; k < per_word; ++k) word |= std::uint32_t{rows[k * width + i]} << (8 * sizeof(Factor) * k);
      static_cast<std::uint32_t*>(to)[w * width + i] = word;
    }
  }
}

void take_back_shift(std::int32_t* panel, int64_t words, int64_t width) {
  std::fill_n(panel, width, 0);
  for (int64_t w = 1; w <= words; ++w) {
#pragma omp simd
    for (int64_t i = 0; i < width; ++i) {
      const std::int32_t word = panel[w * width + i];
      panel[i] -= 128 * ((word << 24 >> 24) + (word << 16 >> 24) + (word << 8 >> 24) + (word >> 24));
    }
  }
}

}  // namespace

Panels::Panels(RightOperand source, const Conversion& conversion, bool left_is_shifted)
    : source_(std::move(source)),
      conversion_(&conversion),
      left_is_shifted_(left_is_shifted),
      lanes_(processor().lanes()),
      width_(widest_tile() * lanes_),
      padded_columns_(rounded_up(source_.columns, lanes_)),
      per_word_(word_bytes / static_cast<int64_t>(size_of(conversion.to()))) {
  if (source_.channels % per_word_ == 0) source_.channels *= std::exchange(source_.taps, 1);
  words_per_tap_ = divided_up(source_.channels, per_word_);
}

Panels Panels::along_depth() && {
  lanes_ = 1;
  width_ = padded_columns_ = source_.columns;
  return std::move(*this);
}

bool Panels::pack(const void* from, std::byte* to) const {
  const int threads = threads_for(static_cast<double>(bytes()) / 8);
  return any_task(matrices() * count(), threads, [&](int64_t task, int /*thread*/) {
    const auto [matrix, panel] = std::div(task, count());
    return pack_panel(from, matrix, panel, to + offset(matrix, panel));
  });
}

bool Panels::pack_panel(const void* operand, int64_t matrix, int64_t panel, std::byte* to) const {
  const int64_t start =
      source_.starts[matrix] + first_column(panel) * (source_.depth_is_contiguous ? source_.other_stride : 1);
  const std::byte* from = static_cast<const std::byte*>(operand) + start * size_of(conversion_->from());
  if (is_along_depth()) return copy_columns(from, to + row_bytes(panel));
  const size_t depth_step = size_of(conversion_->from()) * (source_.depth_is_contiguous ? 1 : source_.other_stride);
  bool overflows = false;
  for (int64_t tap = 0; tap < source_.taps; ++tap) {
    for (int64_t word = 0; word < words_per_tap_; word += piece_words) {
      const std::byte* piece = from + (tap * source_.channels + word * per_word_) * depth_step;
      const int64_t depth = std::min(piece_words * per_word_, source_.channels - word * per_word_);
      std::byte* place = to + (1 + tap * words_per_tap_ + word) * row_bytes(panel);
      overflows |= source_.depth_is_contiguous ? transpose_into(piece, panel, depth, place)
                                               : interleave_into(piece, panel, depth, place);
    }
  }
  if (left_is_shifted_) {
    best_version<&take_back_shift>()(reinterpret_cast<std::int32_t*>(to), words(), row_bytes(panel) / word_bytes);
  }
  return overflows;
}

bool Panels::copy_columns(const std::byte* from, std::byte* to) const {
  const auto element_bytes = static_cast<int64_t>(size_of(conversion_->from()));
  const int64_t step = source_.other_stride * element_bytes;
  const int64_t column_bytes = words() * word_bytes;
  if (source_.depth_is_contiguous || step == element_bytes)
    return (*conversion_)({from, step}, {to, column_bytes}, columns(), words());
  bool overflows = false;
  for (int64_t c = 0; c < columns(); ++c) {
    overflows |= (*conversion_)({from + c * element_bytes, step}, {to + c * column_bytes, word_bytes}, words(), 1);
  }
  return overflows;
}

bool Panels::transpose_into(const std::byte* from, int64_t panel, int64_t depth, std::byte* to) const {
  alignas(cache_line) Buffer buffer;
  const int64_t width = row_bytes(panel) / word_bytes;
  const int64_t words = divided_up(depth, per_word_);
  if (columns_in(panel) < width || depth % per_word_ != 0) std::fill_n(buffer.data(), words * width, 0);
  const auto step = static_cast<int64_t>(source_.other_stride * size_of(conversion_->from()));
  const bool overflows = (*conversion_)({from, step}, {buffer.data(), words * word_bytes}, columns_in(panel), depth);
  copy_function(word_bytes)({words, width}, buffer.data(), {1, words}, to, {width, 1});
  return overflows;
}

bool Panels::interleave_into(const std::byte* from, int64_t panel, int64_t depth, std::byte* to) const {
  alignas(cache_line) Buffer buffer;
  const int64_t width = row_bytes(panel) / word_bytes;
  const int64_t words = divided_up(depth, per_word_);
  void* rows = per_word_ == 1 ? static_cast<void*>(to) : buffer.data();
  if (columns_in(panel) < width || depth % per_word_ != 0) std::memset(rows, 0, words * row_bytes(panel));
  const auto step = static_cast<int64_t>(source_.other_stride * size_of(conversion_->from()));
  const bool overflows = (*conversion_)({from, step}, {rows, row_bytes(panel) / per_word_}, depth, columns_in(panel));
  if (per_word_ == 2) best_version<&interleave<std::uint16_t>>()(rows, words, width, to);
  if (per_word_ == 4) best_version<&interleave<std::uint8_t>>()(rows, words, width, to);
  return overflows;
}

}  // namespace ingot::cpu
