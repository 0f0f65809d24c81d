// Ops that rearrange elements and compute nothing.
#pragma once

#include "ir/graph.hpp"

namespace ingot {

/// The same elements in the same order.
struct Reshape {
  static constexpr std::string_view name = "reshape";
  Shape shape;
  Fields fields() { return {{"shape", &shape}}; }
  Type infer(const Inference& in) const;
  static Tensor evaluate(const Evaluation& in) { return in[0].reshaped(in.result_shape()); }
};

/// Axis i of the result is axis perm[i] of the input.
struct Transpose {
  static constexpr std::string_view name = "transpose";
  Ints perm;
  Fields fields() { return {{"perm", &perm}}; }
  Type infer(const Inference& in) const;
  Tensor evaluate(const Evaluation& in) const;
};

/// Repeats each axis whose size turns out to be 1. The rank stays.
struct Broadcast {
  static constexpr std::string_view name = "broadcast";
  Shape shape;
  Fields fields() { return {{"shape", &shape}}; }
  Type infer(const Inference& in) const;
  static Tensor evaluate(const Evaluation& in);
};

/// Index i of the result is index starts + i * steps of the input. Its maker keeps that in range.
struct Slice {
  static constexpr std::string_view name = "slice";
  Shape starts;
  Ints steps;
  Shape sizes;
  Fields fields() { return {{"starts", &starts}, {"steps", &steps}, {"sizes", &sizes}}; }
  Type infer(const Inference& in) const;
  Tensor evaluate(const Evaluation& in) const;
};

struct Concat {
  static constexpr std::string_view name = "concat";
  int64_t axis = 0;
  Fields fields() { return {{"axis", &axis}}; }
  Type infer(const Inference& in) const;
  Tensor evaluate(const Evaluation& in) const;
};

/// Surrounds input 0 with input 1, a scalar. The amounts are not negative.
struct Pad {
  static constexpr std::string_view name = "pad";
  Shape before;
  Shape after;
  Fields fields() { return {{"before", &before}, {"after", &after}}; }
  Type infer(const Inference& in) const;
  Tensor evaluate(const Evaluation& in) const;
};

/// Replaces `axis` of input 0 with the axes of input 1, whose integers pick along it. One outside [0, size) is an
/// error.
struct Gather {
  static constexpr std::string_view name = "gather";
  int64_t axis = 0;
  Fields fields() { return {{"axis", &axis}}; }
  Type infer(const Inference& in) const;
  Tensor evaluate(const Evaluation& in) const;
};

/// `x` with each axis of size 1 repeated to fill `shape`.
Tensor expanded(const Tensor& x, const Ints& shape);

/// What every backend throws for an index that Gather cannot take.
Error index_out_of_range(std::string source);

}  // namespace ingot
