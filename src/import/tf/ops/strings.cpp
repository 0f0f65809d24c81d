// tf.strings, on whole strings and their pieces.
#include "import/tf/ops/strings.hpp"

#include <algorithm>

#include "ops/host/regex.hpp"
#include "ops/host/text.hpp"
#include "ops/host/tokens.hpp"

namespace ingot::tf {
namespace {

using Kind = MapText::Kind;

Values broadcast_together(Builder& b, Values values) {
  const size_t rank = std::ranges::max(values, {}, &Value::rank).rank();
  Shape shape(rank, 1);
  for (Value& value : values) {
    value = b.with_rank(value, rank);
    std::ranges::transform(shape, value.shape(), shape.begin(),
                           [](const Dim& x, const Dim& y) { return broadcast(x, y); });
  }
  for (Value& value : values) value = b.broadcast_to(value, shape);
  return values;
}

template <Kind kind>
Values map_text(Builder& b, TfNode& n) {
  return {b.emit(MapText{kind}, {n.input(0)})};
}

template <Kind ascii, Kind unicode>
Values change_case(Builder& b, TfNode& n) {
  return {b.emit(MapText{n.choice("encoding", {"", "utf-8"}, "").empty() ? ascii : unicode}, {n.input(0)})};
}

Values encode_base64(Builder& b, TfNode& n) {
  return {b.emit(MapText{n.flag("pad") ? Kind::to_padded_base64 : Kind::to_base64}, {n.input(0)})};
}

bool counts_characters(TfNode& n) { return n.choice("unit", {"BYTE", "UTF8_CHAR"}, "BYTE") != "BYTE"; }

Values substring(Builder& b, TfNode& n) {
  const Values operands = {n.input(0), b.cast(n.input(1), DType::i64), b.cast(n.input(2), DType::i64)};
  return {b.emit(Substring{counts_characters(n)}, broadcast_together(b, operands))};
}

/// An attribute of the static ops, and an input of the others.
std::string regex_operand(TfNode& n, size_t input, std::string_view key) {
  return n.definition().op.starts_with("Static") ? bytes_attribute(n, key)
                                                 : constant_bytes(n, input, format("the {}", key));
}

Values regex_match(Builder& b, TfNode& n) { return {b.emit(RegexMatch{regex_operand(n, 1, "pattern")}, {n.input(0)})}; }

Values regex_replace(Builder& b, TfNode& n) {
  const RegexReplace op{regex_operand(n, 1, "pattern"), regex_operand(n, 2, "rewrite"), n.flag("replace_global", true)};
  return {b.emit(op, {n.input(0)})};
}

Values split(Builder& b, TfNode& n, SplitStrings op) {
  op.defines = fresh_sizes(b, 2);
  return sparse_rows(b, b.emit_all(op, {n.input(0), b.reshape(n.input(1), {})}));
}

Values split_at_any_byte(Builder& b, TfNode& n) {
  return split(b, n, {.rule = SplitStrings::Rule::any_byte, .skips_empty = n.flag("skip_empty", true)});
}

Values split_at_whole(Builder& b, TfNode& n) { return split(b, n, {.max_splits = n.integer("maxsplit", -1)}); }

std::string separator_of(TfNode& n) { return bytes_attribute(n, "separator", ""); }

Values join(Builder& b, TfNode& n) { return {join_strings(b, n.inputs(), separator_of(n))}; }

/// The axis that is named first changes fastest.
Values reduce_join(Builder& b, TfNode& n) {
  const Value x = n.input(0);
  Ints axes = n.constant_ints(1, "the axes");
  for (int64_t& axis : axes) axis = normalized_axis(axis, x.rank());
  Ints perm = first_integers(x.rank());
  std::erase_if(perm, [&](int64_t axis) { return std::ranges::count(axes, axis) > 0; });
  Shape shape = permuted(x.shape(), perm);
  shape.push_back(element_count(permuted(x.shape(), axes)));
  perm.insert(perm.end(), axes.rbegin(), axes.rend());
  const Value joined = b.emit(JoinStrings{separator_of(n)}, {b.reshape(b.transpose(x, perm), shape)});
  return {n.flag("keep_dims") ? b.unsqueeze(joined, axes) : joined};
}

Values segment_join(Builder& b, TfNode& n) {
  n.waive({"Tnumsegments"});
  const Value x = n.input(0);
  const Value ids = as_vector(b, b.cast(n.input(1), DType::i64));
  require(n.input(1).rank() <= x.rank(), "the segment ids have more axes than the strings");
  Shape shape(x.shape().begin() + std::ssize(n.input(1).shape()), x.shape().end());
  const Value rows = b.reshape(x, {ids.shape()[0], element_count(shape)});
  shape.insert(shape.begin(), b.count_of(n.input(2)));
  return {b.reshape(b.emit(JoinSegments{separator_of(n), {shape[0]}}, {rows, ids}), shape)};
}

Values ngrams(Builder& b, TfNode& n) {
  const NGrams op{.separator = separator_of(n),
                  .widths = n.integers("ngram_widths"),
                  .left_pad = bytes_attribute(n, "left_pad"),
                  .right_pad = bytes_attribute(n, "right_pad"),
                  .pad_width = n.integer("pad_width"),
                  .keeps_short_rows = n.flag("preserve_short_sequences"),
                  .defines = fresh_sizes(b, 2)};
  return ragged_rows(b, b.emit_all(op, {n.input(0), b.cast(n.input(1), DType::i64)}), n.dtype("Tsplits", DType::i64));
}

constexpr TfOp rows[] = {
    {"DecodeBase64", map_text<Kind::from_base64>},
    {"EncodeBase64", encode_base64},
    {"ReduceJoin", reduce_join},
    {"RegexFullMatch", regex_match},
    {"RegexReplace", regex_replace},
    {"StaticRegexFullMatch", regex_match},
    {"StaticRegexReplace", regex_replace},
    {"StringJoin", join},
    {"StringLength",
     [](Builder& b, TfNode& n) -> Values { return {b.emit(StringLength{counts_characters(n)}, {n.input(0)})}; }},
    {"StringLower", change_case<Kind::lower_ascii, Kind::lower_unicode>},
    {"StringNGrams", ngrams, "ngrams ngrams_splits"},
    {"StringSplit", split_at_any_byte, "indices values shape"},
    {"StringSplitV2", split_at_whole, "indices values shape"},
    {"StringStrip", map_text<Kind::strip>},
    {"StringUpper", change_case<Kind::upper_ascii, Kind::upper_unicode>},
    {"Substr", substring},
    {"UnsortedSegmentJoin", segment_join},
};

}  // namespace

Value equal_strings(Builder& b, Value x, Value y) {
  if (x.rank() == 0) std::swap(x, y);
  return b.emit(EqualStrings{}, y.rank() == 0 ? Values{x, y} : broadcast_together(b, {x, y}));
}

Value join_strings(Builder& b, const Values& parts, std::string separator) {
  return b.emit(JoinStrings{std::move(separator)}, {b.stack(broadcast_together(b, parts), -1)});
}

std::string bytes_attribute(TfNode& n, std::string_view key, std::optional<std::string_view> fallback) {
  const Names texts = n.attribute(key).texts;
  require(texts.size() == 1 || (texts.empty() && fallback), "its attribute '{}' is missing or has the wrong type", key);
  return std::string(texts.empty() ? *fallback : texts.front());
}

std::string constant_bytes(const TfNode& n, size_t i, std::string_view what) {
  const Names texts = n.constant_strings(i, what);
  require(texts.size() == 1, "{} must be one string, not {}", what, texts.size());
  return std::string(texts.front());
}

Values sparse_rows(Builder& b, const Values& rows) {
  const Shape sizes = {rows[row_splits].shape()[0] - 1, rows[row_width].shape()[0]};
  return {rows[row_indices], rows[row_values], b.symbolic(DType::i64, {2}, sizes)};
}

Values ragged_rows(Builder& b, const Values& rows, DType splits_type) {
  return {rows[row_values], b.cast(rows[row_splits], splits_type)};
}

std::span<const TfOp> string_ops() { return rows; }

}  // namespace ingot::tf
