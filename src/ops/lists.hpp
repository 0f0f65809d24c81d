// Lists of tensors. A list's type says nothing of its items, so the ops that read them declare what they expect.
// Indices and counts are integer scalars.
#pragma once

#include "ir/graph.hpp"

namespace ingot {

struct EmptyList {
  static constexpr std::string_view name = "empty_list";
  static constexpr Nature nature = Nature::interpreted;
  static Fields fields() { return {}; }
  static Type infer(const Inference& /*in*/) { return {DType::list, {}}; }
  static Tensor evaluate(const Evaluation& /*in*/) { return Tensor::of_list({}); }
};

/// (list, count). New items are unset, and read as zeros.
struct ResizeList {
  static constexpr std::string_view name = "resize_list";
  static constexpr Nature nature = Nature::interpreted;
  static Fields fields() { return {}; }
  static Type infer(const Inference& in);
  static Tensor evaluate(const Evaluation& in);
};

/// (list, index, item)
struct SetItem {
  static constexpr std::string_view name = "set_item";
  static constexpr Nature nature = Nature::interpreted;
  bool grows = false;  ///< An index past the end lengthens the list, instead of being an error.
  Fields fields() { return {{"grows", &grows}}; }
  static Type infer(const Inference& in);
  Tensor evaluate(const Evaluation& in) const;
};

/// (list, item) or (list, item, index): at the end, or before the index, which counts from the back if it is negative.
struct InsertItem {
  static constexpr std::string_view name = "insert_item";
  static constexpr Nature nature = Nature::interpreted;
  static Fields fields() { return {}; }
  static Type infer(const Inference& in);
  static Tensor evaluate(const Evaluation& in);
};

/// (list, index). A negative index counts from the back.
struct EraseItem {
  static constexpr std::string_view name = "erase_item";
  static constexpr Nature nature = Nature::interpreted;
  static Fields fields() { return {}; }
  static Type infer(const Inference& in);
  static Tensor evaluate(const Evaluation& in);
};

/// (list, index), as int64. It is 0 if the list is empty.
struct ItemRank {
  static constexpr std::string_view name = "item_rank";
  static constexpr Nature nature = Nature::interpreted;
  static Fields fields() { return {}; }
  static Type infer(const Inference& in);
  static Tensor evaluate(const Evaluation& in);
};

/// (list, index). The sizes of `type` that are among `defines` are whatever the item has.
struct GetItem {
  static constexpr std::string_view name = "get_item";
  static constexpr Nature nature = Nature::interpreted;
  Type type;
  Shape defines = {};
  Fields fields() { return {{"dtype", &type.dtype}, {"shape", &type.shape}, {"defines", &defines}}; }
  Type infer(const Inference& in) const;
  Tensor evaluate(const Evaluation& in) const;
};

/// (list), as int64.
struct ListLength {
  static constexpr std::string_view name = "list_length";
  static constexpr Nature nature = Nature::interpreted;
  static Fields fields() { return {}; }
  static Type infer(const Inference& in);
  static Tensor evaluate(const Evaluation& in) { return Tensor::of<int64_t>({}, {std::ssize(in[0].items())}); }
};

/// (list). Stacks the items along a new leading axis, or else joins them along their own. `type` is the result's.
struct JoinList {
  static constexpr std::string_view name = "join_list";
  static constexpr Nature nature = Nature::interpreted;
  bool stacks = true;
  Type type;
  Shape defines = {};
  Fields fields() {
    return {{"stacks", &stacks}, {"dtype", &type.dtype}, {"shape", &type.shape}, {"defines", &defines}};
  }
  Type infer(const Inference& in) const;
  Tensor evaluate(const Evaluation& in) const;
};

/// Whether this operand of the op goes into a list, unread.
inline bool becomes_item(const Op& op, size_t operand) {
  return op.is<SetItem>() ? operand == 2 : op.is<InsertItem>() && operand == 1;
}

}  // namespace ingot
