// The right operand of a product, packed in the order in which the microkernels read it.
#pragma once

#include "backend/cpu/jit/conversion.hpp"
#include "backend/cpu/products/microkernel.hpp"
#include "ir/type.hpp"

namespace ingot::cpu {

/// Matrices of [taps * channels, columns], each contiguous along one of its two axes. Strides count elements.
struct RightOperand {
  Ints starts;  ///< Of each matrix.
  int64_t taps;
  int64_t channels;
  int64_t columns;
  bool depth_is_contiguous;
  int64_t other_stride;
};

/// Each matrix is cut into panels as wide as a tile. A panel is a row of initial sums, and then a row for each word of
/// the depth. Each tap starts a new word, and what is left of words and vectors is zero.
class Panels {
 public:
  /// If `left_is_shifted`, the initial sums take back the 128 that was added to each element of the left operand.
  Panels(RightOperand source, const Conversion& conversion, bool left_is_shifted);
  /// The layout for Microkernels::along_depth: one panel for each matrix, whose columns are contiguous.
  Panels along_depth() &&;
  bool is_along_depth() const { return lanes_ == 1; }

  int64_t matrices() const { return std::ssize(source_.starts); }
  int64_t columns() const { return source_.columns; }
  int64_t count() const { return (source_.columns + width_ - 1) / width_; }
  int64_t words() const { return source_.taps * words_per_tap_; }
  size_t bytes() const { return offset(matrices(), 0); }
  bool has_initial_sums() const { return left_is_shifted_; }

  int64_t first_column(int64_t panel) const { return panel * width_; }
  int64_t columns_in(int64_t panel) const { return std::min(width_, source_.columns - first_column(panel)); }
  int vectors_in(int64_t panel) const { return static_cast<int>((columns_in(panel) + lanes_ - 1) / lanes_); }
  int64_t row_bytes(int64_t panel) const { return vectors_in(panel) * lanes_ * word_bytes; }
  int64_t offset(int64_t matrix, int64_t panel) const {
    return (matrix * padded_columns_ + first_column(panel)) * (words() + 1) * word_bytes;
  }

  /// Returns whether a value overflowed float16.
  bool pack(const void* from, std::byte* to) const;
  bool pack_panel(const void* operand, int64_t matrix, int64_t panel, std::byte* to) const;

 private:
  bool copy_columns(const std::byte* from, std::byte* to) const;
  bool transpose_into(const std::byte* from, int64_t panel, int64_t depth, std::byte* to) const;
  bool interleave_into(const std::byte* from, int64_t panel, int64_t depth, std::byte* to) const;

  RightOperand source_;
  const Conversion* conversion_;
  bool left_is_shifted_;
  int64_t lanes_;
  int64_t width_;
  int64_t padded_columns_;
  int64_t per_word_;
  int64_t words_per_tap_;
};

}  // namespace ingot::cpu
