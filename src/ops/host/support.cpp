#include "ops/host/support.hpp"

#include <algorithm>

namespace ingot {

Tensor StringWriter::finish(Ints shape) {
  Tensor result(DType::string, std::move(shape));
  require(result.size() == count(), "{} strings do not fill the shape {}", count(), result.shape());
  const auto block = std::make_shared<const std::string>(std::move(bytes));
  size_t start = 0;
  auto* next = result.data<std::string_view>();
  for (const size_t end : ends_) {
    *next++ = {block->data() + start, end - start};
    start = end;
  }
  result.retain(block);
  return result;
}

Type require_strings(const Type& x, std::optional<size_t> rank) {
  require(x.dtype == DType::string, "{} does not hold strings", x);
  require(!rank || x.rank() == *rank, "{} must have rank {}", x, rank.value_or(0));
  return x;
}

Type require_int64(const Type& x, size_t rank) {
  require(x.dtype == DType::i64 && x.rank() == rank, "{} must be int64 of rank {}", x, rank);
  return x;
}

const Dim& defined(const Shape& defines, size_t i) {
  require(i < defines.size(), "the op needs {} symbols for the sizes of its results", i + 1);
  return defines[i];
}

void require_splits(std::span<const int64_t> splits, int64_t count) {
  require(!splits.empty() && splits.front() == 0 && splits.back() == count && std::ranges::is_sorted(splits),
          "the row splits do not rise from 0 to the number of values, {}", count);
}

Types rows_types(DType dtype, const Dim& rows, const Shape& defines) {
  const Dim& count = defined(defines, 0);
  return {{dtype, {count}}, {DType::i64, {rows + 1}}, {DType::i64, {count, 2}}, extent_type(defined(defines, 1))};
}

Tensors rows_results(Tensor values, const Ints& splits) {
  Tensor indices(DType::i64, {values.size(), 2});
  auto* next = indices.data<int64_t>();
  int64_t width = 0;
  for (int64_t row = 0; row + 1 < std::ssize(splits); ++row) {
    const int64_t length = splits[row + 1] - splits[row];
    width = std::max(width, length);
    for (int64_t column = 0; column < length; ++column) {
      *next++ = row;
      *next++ = column;
    }
  }
  return {std::move(values), vector_of(splits), std::move(indices), extent_of(width)};
}

std::string_view stripped(std::string_view text) {
  text.remove_prefix(std::min(text.find_first_not_of(ascii_spaces), text.size()));
  return text.substr(0, text.find_last_not_of(ascii_spaces) + 1);
}

}  // namespace ingot
