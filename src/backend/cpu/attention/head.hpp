// The arithmetic of attention, for some of the queries of one head, on one thread.
#pragma once

#include <cstddef>
#include <cstdint>

namespace ingot::cpu {

struct Matrix {
  const float* data = nullptr;
  int64_t row_stride = 0;
  int64_t column_stride = 0;

  const float& operator()(int64_t row, int64_t column) const { return data[row * row_stride + column * column_stride]; }
  Matrix from_row(int64_t row) const { return {data + row * row_stride, row_stride, column_stride}; }
  Matrix transposed() const { return {data, column_stride, row_stride}; }
};

struct Head {
  int64_t queries;
  int64_t keys;
  int64_t depth;
  int64_t value_depth;
  int64_t result_stride;
  float scale;
  bool zero_masked_rows;
  float hiding_bias;  ///< A bias this low takes the place of the product. NaN if none does.
  Matrix q = {};
  Matrix k = {};
  Matrix v = {};
  Matrix bias = {};  ///< It may have no data.
  float* result = nullptr;

  float biased(float product, float term) const { return (term <= hiding_bias ? 0 : product) + term; }
  /// What turns a query's weighted sum into its result, given the total of its weights. 0 stands for a row of zeros.
  float final_factor(float total) const { return keys == 0 || (zero_masked_rows && !(total > 0)) ? 0 : 1 / total; }
};

struct HeadMethod {
  const char* name;
  int64_t lanes;        ///< It takes queries in vectors of this many,
  int64_t max_vectors;  ///< and at most this many vectors in one call.
  std::size_t scratch_floats;
  void (*run)(const Head& head, float* scratch);
};

/// `has_dense_rows` says that the elements of each key and of each value are adjacent.
HeadMethod choose_method(const Head& sizes, bool has_dense_rows);

}  // namespace ingot::cpu
