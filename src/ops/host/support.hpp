// What the ops on strings share.
#pragma once

#include "ir/op.hpp"

namespace ingot {

/// Gathers new strings in one block of memory.
class StringWriter {
 public:
  /// Append each string's bytes here, and then call `end`.
  std::string bytes;
  void end() { ends_.push_back(bytes.size()); }
  int64_t count() const { return std::ssize(ends_); }
  Tensor finish(Ints shape);

 private:
  std::vector<size_t> ends_;
};

/// `append(text, out)` adds the result for one element to `out`.
template <class Append>
Tensor rewrite_strings(const Tensor& x, Append&& append) {
  StringWriter writer;
  for (const std::string_view text : x.strings()) {
    append(text, writer.bytes);
    writer.end();
  }
  return writer.finish(x.shape());
}

/// `function` gives a number, or a part of its argument.
template <class Function>
Tensor map_strings(const Tensor& x, Function&& function) {
  using Result = decltype(function(std::string_view()));
  Tensor result(dtype_of<Result>, x.shape());
  std::transform(x.strings().begin(), x.strings().end(), result.data<Result>(), function);
  return result;
}

template <class T>
Tensor vector_of(const std::vector<T>& values) {
  return Tensor::of({std::ssize(values)}, values);
}

inline std::span<const int64_t> integers_of(const Tensor& x) {
  return {x.data<int64_t>(), static_cast<size_t>(x.size())};
}

Type require_strings(const Type& x, std::optional<size_t> rank = {});
Type require_int64(const Type& x, size_t rank);

/// Symbol `i` of an op's "defines".
const Dim& defined(const Shape& defines, size_t i);

/// A result with no elements, which only carries a size.
inline Type extent_type(const Dim& size) { return {DType::boolean, {size, 0}}; }
inline Tensor extent_of(int64_t size) { return {DType::boolean, {size, 0}}; }

/// Throws unless `splits` rises from 0 to `count`. Row i of a ragged tensor is [splits[i], splits[i + 1]).
void require_splits(std::span<const int64_t> splits, int64_t count);

/// The results of an op that gives rows of any length, for use as a ragged or a sparse tensor. Its "defines" has the
/// number of values and the length of the longest row.
enum RowsResult : std::uint8_t { row_values, row_splits, row_indices, row_width };
Types rows_types(DType dtype, const Dim& rows, const Shape& defines);
Tensors rows_results(Tensor values, const Ints& splits);

constexpr std::string_view ascii_spaces = " \t\n\v\f\r";
std::string_view stripped(std::string_view text);

}  // namespace ingot
