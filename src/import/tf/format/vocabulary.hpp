// The text files that fill lookup tables: one entry a line.
#pragma once

#include "ir/tensor.hpp"

namespace ingot::tf {

struct VocabularyLayout {
  static constexpr int64_t whole_line = -2;
  static constexpr int64_t line_number = -1;

  char delimiter = '\t';
  int64_t line_count = -1;  ///< Unless negative, the file has at least this many lines, and the rest do not count.
  int64_t first_number = 0;
};

/// One field of every line, as a vector: that at `column`, or as the layout's two constants say.
Tensor read_vocabulary(std::string_view file, const VocabularyLayout& layout, int64_t column, DType dtype);

}  // namespace ingot::tf
