// What the rows on strings share.
#pragma once

#include "import/tf/table.hpp"

namespace ingot::tf {

/// In both, the operands broadcast together.
Value equal_strings(Builder& b, Value x, Value y);
Value join_strings(Builder& b, const Values& parts, std::string separator);

/// A text attribute that may hold any bytes. It must be present unless there is a fallback.
std::string bytes_attribute(TfNode& n, std::string_view key, std::optional<std::string_view> fallback = {});
/// An input that is one string, known at build time.
std::string constant_bytes(const TfNode& n, size_t i, std::string_view what);

inline Value as_vector(Builder& b, Value x) { return b.reshape(x, {element_count(x.shape())}); }
inline Shape fresh_sizes(Builder& b, size_t count) {
  Shape sizes;
  while (sizes.size() < count) sizes.push_back(b.fresh_size());
  return sizes;
}

/// The indices, values and dense shape, from the results of an op that gives rows.
Values sparse_rows(Builder& b, const Values& rows);
/// The values and the row splits.
Values ragged_rows(Builder& b, const Values& rows, DType splits_type);

}  // namespace ingot::tf
