// Lookup tables. A table is a vector of distinct keys, strings or integers, and a tensor with a value for each.
#pragma once

#include "ops/host/support.hpp"

namespace ingot {

class KeyIndex;

/// (queries, defaults) gives each query's value. `defaults` is one value, or one for each query.
/// The shape rule builds the hash index, which all threads then share.
struct Lookup {
  static constexpr std::string_view name = "lookup";
  static constexpr Nature nature = Nature::interpreted;
  Tensor keys;
  Tensor values;
  mutable std::shared_ptr<const KeyIndex> index = {};
  Fields fields() { return {{"keys", &keys}, {"values", &values}}; }
  Type infer(const Inference& in) const;
  Tensor evaluate(const Evaluation& in) const;
};

/// (queries, defaults, keys, values): the same, in a table that changes while the model runs.
struct LookupIn {
  static constexpr std::string_view name = "lookup_in";
  static constexpr Nature nature = Nature::interpreted;
  static Fields fields() { return {}; }
  static Type infer(const Inference& in);
  static Tensor evaluate(const Evaluation& in);
};

/// (keys, values, other keys, their values) gives the new keys and values. To `remove` takes no values of the others.
/// A key that is already there takes the later value, unless this is to `initialize`, when the two must agree.
struct UpdateTable {
  static constexpr std::string_view name = "update_table";
  static constexpr Nature nature = Nature::interpreted;
  enum class Kind : std::uint8_t { initialize, insert, remove };
  static constexpr std::string_view kind_names[] = {"initialize", "insert", "remove"};
  Kind kind = Kind::insert;
  Shape defines = {};
  Fields fields() { return {{"kind", EnumField(&kind, kind_names)}, {"defines", &defines}}; }
  Types infer(const Inference& in) const;
  Tensors evaluate(const Evaluation& in) const;
};

}  // namespace ingot
