// Ops with no inputs.
#pragma once

#include "ir/graph.hpp"

namespace ingot {

struct Constant {
  static constexpr std::string_view name = "constant";
  Tensor tensor;
  Fields fields() { return {{"tensor", &tensor}}; }
  Type infer(const Inference& /*in*/) const { return tensor.type(); }
  Tensor evaluate(const Evaluation& /*in*/) const { return tensor; }
};

/// A small tensor whose elements follow from the symbols: the result of Shape, and of arithmetic on it.
struct Symbolic {
  static constexpr std::string_view name = "symbolic";
  DType dtype = DType::i64;
  Ints shape;
  Shape elements;
  Fields fields() { return {{"dtype", &dtype}, {"shape", &shape}, {"elements", &elements}}; }
  Type infer(const Inference& in) const;
  Tensor evaluate(const Evaluation& in) const;
};

/// Each element is its own index along `axis`.
struct Iota {
  static constexpr std::string_view name = "iota";
  DType dtype = DType::i64;
  Shape shape;
  int64_t axis = 0;
  Fields fields() { return {{"dtype", &dtype}, {"shape", &shape}, {"axis", &axis}}; }
  Type infer(const Inference& in) const;
  Tensor evaluate(const Evaluation& in) const;
};

}  // namespace ingot
