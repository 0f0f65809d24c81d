// The ops of ai.onnx.ml that prepare features, and those that take or give maps.
#include <cmath>

#include "import/onnx/rows/ml/scores.hpp"
#include "import/onnx/rows/strings.hpp"
#include "import/onnx/table.hpp"
#include "ops/effects.hpp"
#include "ops/host/numbers.hpp"
#include "ops/ordering.hpp"

namespace ingot::onnx {
namespace {

Expr in_floats(Builder& b, Value x) { return {b, b.cast(x, x.dtype() == DType::f64 ? DType::f64 : DType::f32)}; }

Values extract_features(Builder& b, OnnxNode& n) {
  const Value x = n.input(0);
  const Value picked = b.gather(x, b.reshape(n.input(1), {element_count(n.input(1).shape())}), -1);
  return {x.rank() == 1 ? b.unsqueeze(picked, {0}) : picked};
}

Values binarize(Builder& b, OnnxNode& n) {
  const Expr x(b, n.input(0));
  return {(in_floats(b, x) > n.number("threshold", 0)).to(x.dtype())};
}

Values scale(Builder& b, OnnxNode& n) {
  Expr x = in_floats(b, n.input(0));
  const auto per_feature = [&](Value given) { return Expr(b, b.cast(given, x.dtype())); };
  if (const Value offset = first_given(n, {"offset"})) x = x - per_feature(offset);
  if (const Value factor = first_given(n, {"scale"})) x = x * per_feature(factor);
  return {x.to(DType::f32)};
}

Values impute(Builder& b, OnnxNode& n) {
  const Expr x(b, n.input(0));
  const Expr fill(b, b.cast(required_vector(n, {"imputed_value_floats", "imputed_value_int64s"}), x.dtype()));
  const float missing_float = n.number("replaced_value_float", 0);
  const Expr missing_integer = size_expr(b, n.integer("replaced_value_int64", 0), DType::i64);
  if (!is_float(x.dtype())) return {where(x.to(DType::i64) == missing_integer, fill, x)};
  return {where(std::isnan(missing_float) ? x != x : x == missing_float, fill, x)};
}

Values normalize_rows(Builder& b, OnnxNode& n) {
  const Expr x = in_floats(b, n.input(0));
  using Norm = Expr (*)(const Expr&);
  const Norm norm_of =
      n.choice<Norm>("norm", {{"MAX", [](const Expr& y) { return y.reduced(Fn::max, {-1}); }},
                              {"L1", [](const Expr& y) { return abs(y).reduced(Fn::add, {-1}); }},
                              {"L2", [](const Expr& y) { return sqrt((y * y).reduced(Fn::add, {-1})); }}});
  const Expr norm = norm_of(x);
  return {(x / where(norm == 0, 1, norm)).to(DType::f32)};
}

/// Each input is cut or padded to its own number of features.
Values join_features(Builder& b, OnnxNode& n) {
  Values parts = n.inputs();
  const auto widths = n.attr<Ints>("inputdimensions");
  require(widths.size() == parts.size(), "it has {} inputs, and dimensions for {}", parts.size(), widths.size());
  for (size_t i = 0; i < parts.size(); ++i) {
    const Value x = b.with_rank(b.cast(parts[i], DType::f32), std::max<size_t>(parts[i].rank(), 2));
    const Dim features = element_count(std::span(x.shape()).subspan(1));
    parts[i] = b.pad(b.reshape(x, {x.shape()[0], features}), {0, 0}, {0, widths[i] - features}, 0);
  }
  return {b.concat(parts, 1)};
}

/// The value of each element's key, or else `fallback`.
Value mapped(Builder& b, Value x, Value keys, Value values, Value fallback) {
  require(keys.shape() == values.shape(), "it has {} keys and {} values", keys.shape()[0], values.shape()[0]);
  const Value all = b.concat({values, b.reshape(fallback, {1})}, 0);
  return b.gather(all, place_among(b, x, required_constant(keys, "the keys")), 0);
}

Value default_label(Builder& b, OnnxNode& n, DType dtype) {
  const Value tensor = first_given(n, {"default_tensor"});
  const std::string word(n.optional_attr<std::string_view>("default_string").value_or("_Unused"));
  const Value integer = b.size_value(n.integer("default_int64", -1), DType::i64);
  const Value number = b.scalar(n.number("default_float", -0.0F), DType::f32);
  if (tensor) return tensor;
  if (dtype == DType::string) return b.constant(Tensor::of_strings({}, std::vector{word}));
  return b.cast(is_float(dtype) ? number : integer, dtype);
}

/// Strings become their integers, and integers their strings.
Values map_both_ways(Builder& b, OnnxNode& n, Value strings, Value integers) {
  const Value x = n.input(0);
  if (x.dtype() == DType::string) return {mapped(b, x, strings, integers, default_label(b, n, DType::i64))};
  return {mapped(b, x, integers, strings, default_label(b, n, DType::string))};
}

Values map_categories(Builder& b, OnnxNode& n) {
  return map_both_ways(b, n, required_vector(n, {"cats_strings"}), required_vector(n, {"cats_int64s"}));
}

Values encode_labels(Builder& b, OnnxNode& n) {
  if (const Value classes = first_given(n, {"classes_strings"})) {
    return map_both_ways(b, n, classes, b.iota(DType::i64, classes.shape()));
  }
  const Value keys = required_vector(n, {"keys_strings", "keys_int64s", "keys_floats", "keys_tensor"});
  const Value values = required_vector(n, {"values_strings", "values_int64s", "values_floats", "values_tensor"});
  // Of a repeated key, the last counts.
  return {mapped(b, n.input(0), b.reverse(keys, {0}), b.reverse(values, {0}), default_label(b, n, values.dtype()))};
}

Values encode_one_hot(Builder& b, OnnxNode& n) {
  const Tensor& categories = required_constant(required_vector(n, {"cats_strings", "cats_int64s"}), "the categories");
  const Expr place(b, b.unsqueeze(place_among(b, n.input(0), categories), {-1}));
  if (!n.flag("zeros", true)) {
    const Expr has_unknown = any_of(place == size_expr(b, categories.size(), DType::i32));
    b.emit(Assert{"every value is one of the categories"}, {!has_unknown});
  }
  return {(place == counting(b, DType::i32, categories.size())).to(DType::f32)};
}

/// The scores stay a matrix, with a column for each label in turn.
Values zip_map(Builder& b, OnnxNode& n) {
  const Value scores = b.with_rank(n.input(0), 2);
  b.checks.equal(scores.shape()[1], class_labels(n).shape()[0], "it is given {} scores a row, and has {} labels");
  return {scores};
}

Values map_operand(OnnxNode& n) {
  const Datum map = n.datum(0);
  require(map.kind == Datum::Kind::map, "its input is not a map");
  return {map.parts[0].value, map.parts[1].value};
}

/// [1, size], with `values` at `places`. A place of `size` drops its value.
Value spread(Builder& b, Value values, Value places, int64_t size, Value elsewhere) {
  const Value blank = b.broadcast_to(elsewhere, {size + 1});
  return b.unsqueeze(b.narrow(scatter(b, Combine::replace, blank, {places}, values), 0, 0, size), {0});
}

Values vectorize_map(Builder& b, OnnxNode& n) {
  const Values map = map_operand(n);
  const Tensor& words =
      required_constant(required_vector(n, {"string_vocabulary", "int64_vocabulary"}), "the vocabulary");
  return {spread(b, map[1], place_among(b, map[0], words), words.size(), b.constant(Tensor(map[1].dtype(), {})))};
}

Value converted(Builder& b, Value x, DType to) {
  if (x.dtype() == to) return x;
  if (to == DType::string) return b.emit(PrintNumbers{}, {x});
  return x.dtype() == DType::string ? b.emit(ParseNumbers{to}, {x}) : b.cast(x, to);
}

Values cast_map(Builder& b, OnnxNode& n) {
  const Values map = map_operand(n);
  const auto to =
      n.choice<DType>("cast_to", {{"TO_FLOAT", DType::f32}, {"TO_STRING", DType::string}, {"TO_INT64", DType::i64}});
  const bool is_sparse = n.choice<bool>("map_form", {{"DENSE", false}, {"SPARSE", true}});
  const Expr keys(b, map[0]);
  const int64_t size = n.integer("max_map", 1);
  const Value values = converted(b, map[1], to);
  if (!is_sparse) return {b.unsqueeze(b.gather(values, argsort(b, keys), 0), {0})};
  const Value zero = converted(b, b.scalar(0, DType::f32), to);
  return {spread(b, values, min(keys, size_expr(b, size, keys.dtype())), size, zero)};
}

constexpr auto rows = std::to_array<OnnxOp>({
    {"ai.onnx.ml.ArrayFeatureExtractor", extract_features},
    {"ai.onnx.ml.Binarizer", binarize},
    {"ai.onnx.ml.CastMap", cast_map},
    {"ai.onnx.ml.CategoryMapper", map_categories},
    {"ai.onnx.ml.DictVectorizer", vectorize_map},
    {"ai.onnx.ml.FeatureVectorizer", join_features},
    {"ai.onnx.ml.Imputer", impute},
    {"ai.onnx.ml.LabelEncoder", encode_labels},
    {"ai.onnx.ml.Normalizer", normalize_rows},
    {"ai.onnx.ml.OneHotEncoder", encode_one_hot},
    {"ai.onnx.ml.Scaler", scale},
    {"ai.onnx.ml.ZipMap", zip_map},
});

}  // namespace

OnnxOps feature_ops() { return rows; }

}  // namespace ingot::onnx
