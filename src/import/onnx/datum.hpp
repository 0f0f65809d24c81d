// What a name in an ONNX graph stands for.
#pragma once

#include "ops/builder.hpp"

namespace ingot::onnx {

/// What is known of the tensors in a sequence or an optional.
struct ItemType {
  enum class Rank : std::uint8_t { no_items, known, mixed };
  DType dtype = DType::f32;
  Rank rank = Rank::no_items;
  std::vector<std::optional<Dim>> sizes = {};  ///< None where the items may differ.
  bool operator==(const ItemType&) const = default;
};

/// All that a branch or a loop must agree on, to pass a datum as one value.
struct Form {
  bool is_sequence = false;
  bool is_optional = false;
  ItemType item = {};
  bool operator==(const Form&) const = default;
};

struct Datum;
using Data = std::vector<Datum>;

struct Datum {
  enum class Kind : std::uint8_t {
    tensor,     ///< `value`, which is null for an omitted input.
    container,  ///< A sequence or an optional: `parts` while their number is known, and after that the list `value`.
    map,        ///< `parts` are a vector of keys and one of values.
    either,     ///< The first of `parts` if `value` is true, or else the second. Their ranks differ.
  };

  Datum() = default;
  Datum(Value tensor) : value(tensor) {}  // NOLINT(google-explicit-constructor): most data are tensors
  Datum(Kind kind, Value value, Data parts, Form form = {})
      : kind(kind), value(value), parts(std::move(parts)), form(std::move(form)) {}

  Kind kind = Kind::tensor;
  Value value;
  Data parts;
  Form form;  ///< Of a container.
};

/// Covers both. Throws if their element types differ.
ItemType joined(const ItemType& a, const ItemType& b);
/// Of a tensor or a container.
Form form_of(const Datum& x);
/// A form that both can take, with no size that the data decides, since that may be known only inside a region.
std::optional<Form> common_form(const Form& a, const Datum& b);
/// `x` as the one value of `form`, and back.
Value packed(Builder& b, const Datum& x, const Form& form);
Datum unpacked(Value x, const Form& form);

Datum sequence_of(const Values& items);
/// Holds a tensor or a sequence.
Datum optional_of(const Datum& content);
/// `sequence` with `item` before `position`, or at its end if that is null.
Datum inserted(Builder& b, Datum sequence, Value item, Value position = {});
/// The number of a container's items, as an int64 scalar.
Value length_of(Builder& b, const Datum& container);
/// An item of `list`, whose tensors are of the type `item`, which must give their rank.
Value item_of(Builder& b, Value list, Value index, const ItemType& item);
/// A shape for such an item. The symbols for what differs between items are added to `defines`.
Shape item_shape(Builder& b, const ItemType& item, Shape& defines);

/// What an optional holds; a call fails if that is nothing. Any other datum stays as it is.
Datum content_of(Builder& b, const Datum& x);
/// These look into an optional, and throw for the wrong kind.
Value tensor_of(Builder& b, const Datum& x);
Datum sequence_in(Builder& b, const Datum& x);

}  // namespace ingot::onnx
