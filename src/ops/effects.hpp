// Ops through which data steers a run: sizes, assertions, and state that outlives a call.
#pragma once

#include "ir/graph.hpp"

namespace ingot {

/// Turns an integer scalar into symbols. The results are empty tensors of [size, 0]: one for the value's positive part
/// and, if it may be negative, one for the negative part. A value past the largest size is held there, as the end of a
/// slice would be. Use it through Builder::sizes_of.
struct ReadSize {
  static constexpr std::string_view name = "read_size";
  static constexpr Nature nature = Nature::interpreted;
  bool may_be_negative = false;
  Shape defines;
  Fields fields() { return {{"may_be_negative", &may_be_negative}, {"defines", &defines}}; }
  Types infer(const Inference& in) const;
  Tensors evaluate(const Evaluation& in) const;
};

/// A Check that cannot be tested before the model runs.
struct Require {
  static constexpr std::string_view name = "require";
  static constexpr Nature nature = Nature::effect;
  Shape margin_and_values;
  std::string cause;
  Fields fields() { return {{"sizes", &margin_and_values}, {"cause", &cause}}; }
  Types infer(const Inference& in) const;
  Tensors evaluate(const Evaluation& in) const;
};

/// Fails the call with the model's own message unless input 0, one boolean, is true. Its result is a token for After.
struct Assert {
  static constexpr std::string_view name = "assert";
  static constexpr Nature nature = Nature::effect;
  std::string message;
  Fields fields() { return {{"message", &message}}; }
  static Type infer(const Inference& in);
  Tensor evaluate(const Evaluation& in) const;
};

/// Input 0, once the other inputs are there: whatever reads the result fails with their message before its own.
struct After {
  static constexpr std::string_view name = "after";
  static constexpr Nature nature = Nature::interpreted;
  static Fields fields() { return {}; }
  static Type infer(const Inference& in) { return in[0]; }
  static Tensor evaluate(const Evaluation& in) { return in[0]; }
};

/// What the last successful call of this context wrote under `key`, or else input 0. The reference has no last call.
/// With `defines`, the leading size may have changed.
struct ReadState {
  static constexpr std::string_view name = "read_state";
  static constexpr Nature nature = Nature::effect;
  std::string key;
  Shape defines = {};
  Fields fields() { return {{"key", &key}, {"defines", &defines}}; }
  Type infer(const Inference& in) const;
  static Tensor evaluate(const Evaluation& in) { return in[0]; }
};

/// Leaves input 0, which has the type that ReadState gives, for the next call.
struct WriteState {
  static constexpr std::string_view name = "write_state";
  static constexpr Nature nature = Nature::effect;
  std::string key;
  Fields fields() { return {{"key", &key}}; }
  static Types infer(const Inference& in) { return in[0], Types(); }
  static Tensors evaluate(const Evaluation& /*in*/) { return {}; }
};

/// A uint64 scalar that is new each time. `stream` keeps the seeds of one graph apart.
struct Seed {
  static constexpr std::string_view name = "seed";
  static constexpr Nature nature = Nature::effect;
  int64_t stream = 0;
  Fields fields() { return {{"stream", &stream}}; }
  static Type infer(const Inference& /*in*/) { return {DType::u64, {}}; }
  static Tensor evaluate(const Evaluation& in);
};

}  // namespace ingot
