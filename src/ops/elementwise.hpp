#pragma once

#include "ir/graph.hpp"
#include "ir/scalar.hpp"

namespace ingot {

/// Applies a scalar function. Operands have the result's rank, and along each axis its size or a literal 1.
struct Map {
  static constexpr std::string_view name = "map";
  Fn fn = Fn::add;
  Fields fields() { return {{"fn", EnumField(&fn, fn_names)}}; }
  Type infer(const Inference& in) const;
  Tensor evaluate(const Evaluation& in) const;
};

struct Cast {
  static constexpr std::string_view name = "cast";
  DType to = DType::f32;
  Fields fields() { return {{"to", &to}}; }
  Type infer(const Inference& in) const {
    require(is_numeric(in[0].dtype) && is_numeric(to), "{} cannot be cast to {}", in[0].dtype, to);
    return {to, in[0].shape};
  }
  Tensor evaluate(const Evaluation& in) const { return in[0].cast(to); }
};

/// The type in which arithmetic on `dtype` happens.
constexpr DType arithmetic_dtype(DType dtype) { return is_half(dtype) ? DType::f32 : dtype; }

/// The reference's loop for a scalar function.
ArrayFunction reference_function(Fn fn, DType dtype);

}  // namespace ingot
