// Text.
#include "import/onnx/rows/strings.hpp"

#include <algorithm>
#include <limits>

#include "import/onnx/table.hpp"
#include "ops/expr.hpp"
#include "ops/host/regex.hpp"
#include "ops/host/tables.hpp"
#include "ops/host/text.hpp"
#include "ops/host/tokens.hpp"
#include "ops/ordering.hpp"

namespace ingot::onnx {
namespace {

Value text(Builder& b, std::string_view word) {
  return b.constant(Tensor::of_strings({}, std::vector{std::string(word)}));
}

Value flattened(Builder& b, Value x) { return b.reshape(x, {element_count(x.shape())}); }

Shape joint_shape(Builder& b, Value x, Value y) {
  const size_t rank = std::max(x.rank(), y.rank());
  Shape shape = b.with_rank(x, rank).shape();
  std::ranges::transform(shape, b.with_rank(y, rank).shape(), shape.begin(), broadcast);
  return shape;
}

Values concatenate(Builder& b, OnnxNode& n) {
  const Shape shape = joint_shape(b, n.input(0), n.input(1));
  return {b.emit(JoinStrings{}, {b.stack({b.broadcast_to(n.input(0), shape), b.broadcast_to(n.input(1), shape)}, -1)})};
}

Expr row_lengths(Builder& b, const Values& rows) {
  const Value splits = rows[row_splits];
  const Dim count = splits.shape()[0] - 1;
  return {b, b.sub(b.narrow(splits, 0, 1, count), b.narrow(splits, 0, 0, count))};
}

/// The rows of pieces that `x` was cut into, along a new last axis. `marks` are none, or one for each end of a row.
Value padded_rows(Builder& b, Value x, const Values& rows, Value filler, const Values& marks = {}) {
  const Dim count = element_count(x.shape());
  const Dim width = rows[row_width].shape()[0] + std::ssize(marks);
  const Expr length = row_lengths(b, rows).reshaped({count, 1});
  const Expr start(b, b.unsqueeze(b.narrow(rows[row_splits], 0, 0, count), {1}));
  const Expr column = counting(b, DType::i64, width) - (marks.empty() ? 0 : 1);
  Values extras = marks;
  extras.insert(extras.begin(), filler);
  Expr place = where(column < length, start + column + static_cast<double>(extras.size()), 0);
  if (!marks.empty()) place = where(column < 0, 1, where(column == length, 2, place));
  Shape shape = x.shape();
  shape.push_back(width);
  return b.reshape(b.gather(b.concat({b.stack(extras, 0), rows[row_values]}, 0), place, 0), shape);
}

Values split(Builder& b, OnnxNode& n) {
  const Value x = n.input(0);
  const Name delimiter = n.optional_attr<std::string_view>("delimiter").value_or("");
  const Value whole = flattened(b, delimiter.empty() ? b.emit(MapText{MapText::Kind::strip}, {x}) : x);
  const SplitStrings op{.max_splits = n.integer("maxsplit", -1), .defines = {b.fresh_size(), b.fresh_size()}};
  const Values rows = b.emit_all(op, {whole, text(b, delimiter)});
  const Value pieces = padded_rows(b, x, rows, text(b, ""));
  const auto is_filled = [&](Value strings) { return Expr(b, b.emit(StringLength{}, {strings})) > 0; };
  // An empty string has no pieces, and white space leaves no empty ones.
  const Expr lengths = delimiter.empty() ? is_filled(pieces).to(DType::i64).reduced(Fn::add, {-1})
                                         : where(is_filled(whole), row_lengths(b, rows), 0);
  return {b.narrow(pieces, -1, 0, size_to_hold(b, lengths - 1)), lengths.reshaped(x.shape())};
}

Values tokenize(Builder& b, OnnxNode& n) {
  const Value x = n.input(0);
  const auto expression = n.optional_attr<std::string_view>("tokenexp");
  const Names separators = expression ? Names() : n.attr<Names>("separators");
  const bool takes_characters = separators == Names{""};
  std::vector<std::string> patterns(separators.begin(), separators.end());
  if (expression || takes_characters) patterns = {std::string(expression.value_or("(?s)."))};
  const RegexTokens op{.patterns = Tensor::of_strings({std::ssize(patterns)}, patterns),
                       .separates = !expression && !takes_characters,
                       .min_characters = n.attr<int64_t>("mincharnum"),
                       .defines = {b.fresh_size(), b.fresh_size()}};
  const Values marks = n.flag("mark") ? Values{text(b, "\x02"), text(b, "\x03")} : Values();
  return {padded_rows(b, x, b.emit_all(op, {flattened(b, x)}), text(b, n.attr<std::string_view>("pad_value")), marks)};
}

Values normalize_strings(Builder& b, OnnxNode& n) {
  using Kind = MapText::Kind;
  const Value x = n.input(0);
  const Name locale = n.optional_attr<std::string_view>("locale").value_or("");
  // Only these languages pair their letters in another way.
  if (locale.starts_with("tr") || locale.starts_with("az"))
    OnnxNode::refuse(format("the locale '{}'", printable(locale)));
  const auto change = n.choice<std::optional<Kind>>(
      "case_change_action", {{"NONE", {}}, {"LOWER", Kind::lower_unicode}, {"UPPER", Kind::upper_unicode}});
  const bool is_case_sensitive = n.flag("is_case_sensitive");
  require(x.rank() == 1 || x.rank() == 2, "{} is not a row of strings", x.type());
  if (x.rank() == 2) b.checks.equal(x.shape()[0], 1, "it is given {} rows of strings, and takes {}");
  Value words = flattened(b, x);
  if (const Value stop_words = n.constant_attr("stopwords"); stop_words && element_count(stop_words.shape()) != 0) {
    const auto comparable = [&](Value y) { return is_case_sensitive ? y : b.emit(MapText{Kind::lower_unicode}, {y}); };
    const Tensor& keys = required_constant(comparable(stop_words), "the stop words");
    const Value is_kept = b.equal(place_among(b, comparable(words), keys), static_cast<double>(keys.size()));
    words = b.gather(words, nonzero_places(b, is_kept), 0);
    // One empty string stands for none.
    words = b.pad(words, {0}, {max(1 - words.shape()[0], 0)}, 0);
  }
  return {b.with_rank(change ? b.emit(MapText{*change}, {words}) : words, x.rank())};
}

constexpr auto rows = std::to_array<OnnxOp>({
    {"StringConcat", concatenate},
    {"StringSplit", split},
    {"StringNormalizer", normalize_strings},
    {"RegexFullMatch",
     [](Builder& b, OnnxNode& n) -> Values {
       return {b.emit(RegexMatch{std::string(n.attr<std::string_view>("pattern"))}, {n.input(0)})};
     }},
    {"com.microsoft.Tokenizer", tokenize},
});

}  // namespace

OnnxOps string_ops() { return rows; }

Value equal_strings(Builder& b, Value x, Value y) {
  const Shape shape = joint_shape(b, x, y);
  return b.emit(EqualStrings{}, {b.broadcast_to(x, shape), y.rank() == 0 ? y : b.broadcast_to(y, shape)});
}

Value place_among(Builder& b, Value x, const Tensor& keys) {
  require((x.dtype() == DType::string) == (keys.dtype() == DType::string), "it looks up {} among keys of {}", x.dtype(),
          keys.dtype());
  const Expr absent = size_expr(b, keys.size(), DType::i32);
  if (keys.size() == 0) return b.broadcast_to(absent, x.shape());
  const Tensor row = keys.reshaped({keys.size()});
  if (x.dtype() == DType::string) {
    return b.emit(Lookup{row, vector_of(first_integers(keys.size())).cast(DType::i32)}, {x, absent});
  }
  const Expr queries(b, b.cast(x, keys.dtype()));
  const Expr given(b, b.constant(row));
  // NaN has no place in the order, so it is looked for apart.
  const Expr is_nan = given != given;
  const Expr numbers = is_float(keys.dtype()) ? where(is_nan, std::numeric_limits<double>::infinity(), given) : given;
  const Expr order(b, argsort(b, numbers));
  const Expr found = order.at(min(Expr(b, searchsorted(b, numbers.at(order, 0), queries, false)), absent - 1), 0);
  const Expr place = where(given.at(found, 0) == queries, found, absent);
  if (!is_float(keys.dtype())) return place;
  return where(queries != queries,
               where(is_nan, counting(b, DType::i32, keys.size()), absent).reduced(Fn::min, {0}).reshaped({}), place);
}

}  // namespace ingot::onnx
