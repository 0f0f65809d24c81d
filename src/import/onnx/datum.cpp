#include "import/onnx/datum.hpp"

#include "ops/lists.hpp"

namespace ingot::onnx {
namespace {

using Kind = Datum::Kind;
using Rank = ItemType::Rank;

ItemType type_of_item(Value x) { return {x.dtype(), Rank::known, {x.shape().begin(), x.shape().end()}}; }

std::string_view description_of(const Datum& x) {
  if (x.kind == Kind::container) return x.form.is_sequence ? "a sequence" : "an optional";
  return x.kind == Kind::map ? "a map" : "a tensor";
}

Value with_item(Builder& b, Value list, Value item, Value position = {}) {
  return b.emit(InsertItem{}, position ? Values{list, item, position} : Values{list, item});
}

}  // namespace

ItemType joined(const ItemType& a, const ItemType& b) {
  if (a.rank == Rank::no_items) return b;
  if (b.rank == Rank::no_items) return a;
  require(a.dtype == b.dtype, "it mixes tensors of {} and of {}", a.dtype, b.dtype);
  if (a.rank != b.rank || a.sizes.size() != b.sizes.size()) return {a.dtype, Rank::mixed};
  ItemType both = a;
  for (size_t axis = 0; axis < a.sizes.size(); ++axis) {
    if (a.sizes[axis] != b.sizes[axis]) both.sizes[axis].reset();
  }
  return both;
}

Form form_of(const Datum& x) {
  if (x.kind == Kind::container) return x.form;
  require(x.kind == Kind::tensor && x.value, "a map or an omitted input cannot be passed on here");
  return {.item = type_of_item(x.value)};
}

std::optional<Form> common_form(const Form& a, const Datum& b) {
  if (b.kind == Kind::either || b.kind == Kind::map) return std::nullopt;
  const Form other = form_of(b);
  require(a.is_sequence == other.is_sequence, "it mixes a sequence and a tensor");
  Form both{a.is_sequence, a.is_optional || other.is_optional, joined(a.item, other.item)};
  if (!both.is_sequence && !both.is_optional && both.item.rank == Rank::mixed) return std::nullopt;
  for (std::optional<Dim>& size : both.item.sizes) {
    if (size && depends_on_data(*size)) size.reset();
  }
  return both;
}

Value packed(Builder& b, const Datum& x, const Form& form) {
  if (form.is_optional && !x.form.is_optional) return packed(b, optional_of(x), form);
  if (x.value) return x.value;
  Value list = b.emit(EmptyList{}, {});
  for (const Datum& part : x.parts) list = with_item(b, list, packed(b, part, part.form));
  return list;
}

Datum unpacked(Value x, const Form& form) {
  return form.is_sequence || form.is_optional ? Datum(Kind::container, x, {}, form) : Datum(x);
}

Datum sequence_of(const Values& items) {
  Datum sequence(Kind::container, {}, {items.begin(), items.end()}, {.is_sequence = true});
  for (const Value item : items) sequence.form.item = joined(sequence.form.item, type_of_item(item));
  return sequence;
}

Datum optional_of(const Datum& content) {
  Form form = form_of(content);
  require(!std::exchange(form.is_optional, true), "an optional cannot hold another");
  return {Kind::container, {}, {content}, form};
}

Datum inserted(Builder& b, Datum sequence, Value item, Value position) {
  if (!sequence.value && (!position || constant_of(position))) {
    const int64_t count = std::ssize(sequence.parts);
    const int64_t place = position ? required_ints(position, "the position").at(0) : count;
    require(place >= -count && place <= count, "a sequence of {} items has no position {}", count, place);
    sequence.parts.emplace((place < 0 ? sequence.parts.end() : sequence.parts.begin()) + place, item);
  } else {
    sequence.value = with_item(b, packed(b, sequence, sequence.form), item, position);
    sequence.parts.clear();
  }
  sequence.form.item = joined(sequence.form.item, type_of_item(item));
  return sequence;
}

Value length_of(Builder& b, const Datum& container) {
  if (!container.value) return b.size_value(std::ssize(container.parts), DType::i64);
  // In the first turn of a loop this rules out the branches that read items, whose rank is not yet known.
  const bool is_empty =
      container.form.item.rank == Rank::no_items && container.form.is_sequence != container.form.is_optional;
  return is_empty ? b.scalar(0, DType::i64) : b.emit(ListLength{}, {container.value});
}

Shape item_shape(Builder& b, const ItemType& item, Shape& defines) {
  if (item.rank == Rank::mixed) {
    throw Error({.cause = "the rank of the sequence's items is not known until the model runs",
                 .fix = "export the model with items of one rank, and with a shape for each sequence that it takes"});
  }
  Shape shape;
  for (const std::optional<Dim>& size : item.sizes)
    shape.push_back(size ? *size : defines.emplace_back(b.fresh_size()));
  return shape;
}

Value item_of(Builder& b, Value list, Value index, const ItemType& item) {
  GetItem get;
  get.type = {item.dtype, item_shape(b, item, get.defines)};
  return b.emit(get, {list, index});
}

Datum content_of(Builder& b, const Datum& x) {
  if (!x.form.is_optional) return x;
  if (!x.value) {
    require(!x.parts.empty(), "the optional is empty");
    return x.parts.front();
  }
  const Value first = b.scalar(0, DType::i64);
  if (!x.form.is_sequence) return item_of(b, x.value, first, x.form.item);
  return unpacked(b.emit(GetItem{{DType::list, {}}}, {x.value, first}), {.is_sequence = true, .item = x.form.item});
}

Value tensor_of(Builder& b, const Datum& x) {
  const Datum content = content_of(b, x);
  require(content.kind == Kind::tensor, "it takes a tensor, and is given {}", description_of(content));
  return content.value;
}

Datum sequence_in(Builder& b, const Datum& x) {
  require(x.form.is_sequence, "it takes a sequence, and is given {}", description_of(x));
  return content_of(b, x);
}

}  // namespace ingot::onnx
