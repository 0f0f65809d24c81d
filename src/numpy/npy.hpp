// NumPy's .npy format.
#pragma once

#include <functional>
#include <optional>

#include "ingot/array.hpp"

namespace ingot {

bool is_npy(std::string_view bytes);

/// Takes either byte order and either axis order. U strings become UTF-8.
Array decode_npy(std::string_view bytes);

/// Reads an array a row at a time, so that it never has to fit in memory.
class NpyRows {
 public:
  /// `read` gives up to so many further bytes of the file.
  explicit NpyRows(std::function<std::string(std::size_t)> read);

  /// The size of the first axis. Nothing if there is none, if the array is empty, or if its rows are interleaved.
  std::optional<std::int64_t> count() const { return count_; }
  /// The next row, whose first axis has size 1.
  Array next();

 private:
  std::function<std::string(std::size_t)> read_;
  std::optional<std::int64_t> count_;
  std::string row_preamble_;
  std::size_t row_bytes_ = 0;
};

/// The format has no bfloat16, so that is written as float32. Strings are written as bytes (S).
std::string encode_npy(const Array& array);

}  // namespace ingot
