// Kernel ops that have no loop form, since an element of the result depends on an order. Build them through
// ordering.hpp.
#pragma once

#include "ir/graph.hpp"
#include "ops/ordering_math.hpp"

namespace ingot {

using ordering::Combine;
inline constexpr auto combine_names =
    std::to_array<std::string_view>({"replace", "add", "mul", "min", "max", "log_add_exp"});

/// The scalar that changes nothing when another joins it.
Tensor identity_of(Combine combine, DType dtype);

/// Input 0, [rows, width], after row i of input 2, [count, width], has joined the row that element i of input 1 names,
/// for each i in turn. An index that names no row is an error, unless it is negative and those are skipped.
struct Scatter {
  static constexpr std::string_view name = "scatter";
  Combine combine = Combine::replace;
  bool skips_negative = false;
  Fields fields() { return {{"combine", EnumField(&combine, combine_names)}, {"skips_negative", &skips_negative}}; }
  Type infer(const Inference& in) const;
  Tensor evaluate(const Evaluation& in) const;
};

/// Element i along `axis` combines the elements up to and including i.
struct Scan {
  static constexpr std::string_view name = "scan";
  Combine combine = Combine::add;
  int64_t axis = 0;
  Fields fields() { return {{"combine", EnumField(&combine, combine_names)}, {"axis", &axis}}; }
  Type infer(const Inference& in) const;
  Tensor evaluate(const Evaluation& in) const;
};

/// The int32 places of the k greatest or least elements along the last axis, best first. Of equal elements the earlier
/// comes first. NaN is greater than every number, and the two zeros are equal.
struct TopK {
  static constexpr std::string_view name = "top_k";
  Shape k = {0};  ///< One size.
  bool greatest = true;
  Fields fields() { return {{"k", &k}, {"greatest", &greatest}}; }
  Type infer(const Inference& in) const;
  Tensor evaluate(const Evaluation& in) const;
};

/// For each element of input 1, [..., count], how many elements of its ascending row of input 0, [..., length], are
/// less than it or, with `after_equal`, not greater. The result is int32.
struct SearchSorted {
  static constexpr std::string_view name = "search_sorted";
  bool after_equal = false;
  Fields fields() { return {{"after_equal", &after_equal}}; }
  static Type infer(const Inference& in);
  Tensor evaluate(const Evaluation& in) const;
};

/// For each row of a matrix of strings, the int32 place of the first row that equals it.
struct FirstEqualStrings {
  static constexpr std::string_view name = "first_equal_strings";
  static constexpr Nature nature = Nature::interpreted;
  static Fields fields() { return {}; }
  static Type infer(const Inference& in);
  static Tensor evaluate(const Evaluation& in);
};

/// Whether it is one of the kernel ops here, or Suppress. Each is a step of its own, between stored tensors.
bool is_ordering_op(const Op& op);

}  // namespace ingot
