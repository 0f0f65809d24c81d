#pragma once

#include "ir/graph.hpp"

namespace ingot {

/// A float32 matrix of [1..., depth, columns] that stays in a few bits. Each column is cut into blocks, and an element
/// is (code - zero point) * scale. Only the CPU multiplies by it as it is: see passes/block_weights.hpp.
struct BlockWeights {
  static constexpr std::string_view name = "block_weights";
  Tensor codes;        ///< uint8 [columns, bytes], with the low bits first.
  Tensor zero_points;  ///< uint8 [columns, blocks]
  Tensor scales;       ///< float32 [columns, blocks]
  int64_t bits = 4;
  int64_t rank = 2;
  Fields fields() {
    return {{"codes", &codes}, {"zero_points", &zero_points}, {"scales", &scales}, {"bits", &bits}, {"rank", &rank}};
  }
  Type infer(const Inference& in) const;
  Tensor evaluate(const Evaluation& in) const;

  /// Whether the fields agree, and each block is a whole number of 32-bit words.
  bool is_well_formed() const;
  int64_t columns() const { return codes.shape().front(); }
  int64_t depth() const { return codes.shape().back() * 8 / bits; }
  int64_t blocks() const { return scales.shape().back(); }
  size_t bytes() const { return codes.bytes().size() + zero_points.bytes().size() + scales.bytes().size(); }
};

}  // namespace ingot
