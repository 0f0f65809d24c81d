// TensorLists and TensorArrays. A list stays a tensor, or a few separate values, for as long as it can.
#pragma once

#include "import/tf/datum.hpp"
#include "ops/builder.hpp"

namespace ingot::tf {

inline bool is_ragged_rows(const Datum& datum) {
  const auto* list = std::get_if<List>(&datum);
  return list && list->holds_rows;
}

/// What holds for the items of both.
OpenShape common_shape(const OpenShape& a, const OpenShape& b);

/// The slices of `x` along its first axis.
List list_of_slices(Value x);

/// The list as a value of DType::list.
Value stored(Builder& b, const List& list);
/// `list`, with its items now in `value`.
List stored_in(List list, Value value);

/// An int32 scalar.
Value length_of(Builder& b, const List& list);
/// New items are unset, and read as zeros.
List resized(Builder& b, List list, Value length);
/// With `grows`, an index past the end lengthens the list.
List with_item(Builder& b, List list, Value index, Value item, bool grows);
/// Item indices[i] becomes slice i of `x`.
List with_items(Builder& b, List list, Value indices, Value x, bool grows);

/// `list`, with the rows of `x` cut into items of these lengths.
List with_pieces(Builder& b, List list, Value x, Value lengths);
/// int64: the leading size of each item.
Value piece_lengths(Builder& b, const List& list);

/// What an unset item reads as. Null unless the items' shape is settled.
Value unset_item(Builder& b, const List& list);
Value item_of(Builder& b, const List& list, Value index);
Value stack_of(Builder& b, const List& list);
/// The items, joined along their own first axis.
Value concat_of(Builder& b, const List& list);

/// Whether `indices` is provably 0, 1, 2 and so on.
bool counts_from_zero(Value indices);

}  // namespace ingot::tf
