#include "import/onnx/coded.hpp"

#include <algorithm>
#include <cmath>

#include "base/coded.hpp"
#include "ops/expr.hpp"
#include "ops/ordering.hpp"

namespace ingot::onnx {
namespace {

struct Recode {
  static constexpr std::string_view name = "recode";
  DType to = DType::u8;
  Fields fields() { return {{"to", &to}}; }
  Type infer(const Inference& in) const { return {to, in[0].shape}; }
  Tensor evaluate(const Evaluation& in) const { return retyped(in[0], to); }
};

/// The least number that rounds to each code after the first. The codes of non-negative values rise with them, and the
/// last entry is where they overflow.
std::vector<double> thresholds(DType dtype, PowerRounding rounding) {
  std::vector<double> values;
  for (const float value : coded_values(dtype)) {
    if (!std::isfinite(value) || std::signbit(value)) break;
    values.push_back(value);
  }
  const bool is_power = dtype == DType::f8e8m0;
  values.push_back(2 * values.back() - (is_power ? 0 : values[values.size() - 2]));
  const auto past = [](double value) { return std::nextafter(value, HUGE_VAL); };
  std::vector<double> limits;
  for (size_t code = 1; code < values.size(); ++code) {
    const double middle = (values[code - 1] + values[code]) / 2;
    if (is_power && rounding != PowerRounding::nearest) {
      limits.push_back(rounding == PowerRounding::up ? past(values[code - 1]) : values[code]);
    } else {
      limits.push_back(is_power || code % 2 == 0 ? middle : past(middle));
    }
  }
  return limits;
}

Expr float_codes(const Expr& x, DType to, Encoding encoding) {
  Builder& b = x.builder();
  const std::vector<double> limits = thresholds(to, encoding.rounding);
  Expr code(b, searchsorted(b, b.constant(Tensor::of({std::ssize(limits)}, limits)), abs(x), /*after_equal=*/true));
  const auto overflow = static_cast<double>(limits.size());
  const bool saturates = encoding.saturates || to == DType::f4e2m1;
  if (saturates) code = min(code, overflow - 1);
  if (to == DType::f8e8m0) return where(saturates ? x != x : !(abs(x) >= coded_values(to).front()), 0xff, code);
  const Expr is_negative = x < 0 || 1 / x < 0;
  const double sign_bit = 1 << (code_bits(to) - 1);
  if (to == DType::f8e4m3uz || to == DType::f8e5m2uz) {
    // These have one zero, and their NaN has the place of the other.
    return where(x != x || code == overflow, sign_bit, where(is_negative && code > 0, code + sign_bit, code));
  }
  // f4e2m1 has no NaN.
  return where(x != x, to == DType::f4e2m1 ? sign_bit : 0x7e, where(is_negative, code + sign_bit, code));
}

bool has_coded_types(const Graph& graph) {
  return std::ranges::any_of(graph.nodes(), [](const auto& node) {
    return std::ranges::any_of(node->types, is_coded, &Type::dtype) ||
           std::ranges::any_of(regions_of(node->op), [](const Region& region) { return has_coded_types(*region); });
  });
}

Graph with_codes_only(const Graph& old);

void erase_from_fields(const Fields& fields) {
  for (const Field& field : fields) {
    if (auto* const* dtype = std::get_if<DType*>(&field.value)) **dtype = storage_of(**dtype);
    if (auto* const* tensor = std::get_if<Tensor*>(&field.value); tensor && is_coded((*tensor)->dtype())) {
      **tensor = retyped(**tensor, DType::u8);
    }
    if (auto* const* region = std::get_if<Region*>(&field.value)) {
      **region = std::make_shared<const Graph>(with_codes_only(***region));
    }
  }
}

Graph with_codes_only(const Graph& old) {
  Graph graph;
  std::map<Value, Value> copies;
  const auto copied = [&](Values values) {
    for (Value& value : values) value = copies.at(value);
    return values;
  };
  for (const Value parameter : old.parameters()) {
    copies[parameter] = graph.add_parameter({storage_of(parameter.dtype()), parameter.shape()});
  }
  for (const auto& node : old.nodes()) {
    if (node->op.is<Recode>()) copies[node->result()] = copies.at(node->inputs.front());
    if (copies.contains(node->result())) continue;
    Checks repeated{.source = node->source, .pending = {}};
    const Node& copy = graph.append(node->op.edited(erase_from_fields), copied(node->inputs), repeated);
    for (size_t i = 0; i < copy.types.size(); ++i) copies[node->result(i)] = copy.result(i);
  }
  graph.outputs = copied(old.outputs);
  return graph;
}

}  // namespace

Tensor retyped(const Tensor& tensor, DType dtype) { return {dtype, tensor.shape(), tensor.bytes(), tensor.owner()}; }

Value recoded(Builder& b, Value x, DType to) { return x.dtype() == to ? x : b.emit(Recode{to}, {x}); }

Value decoded(Builder& b, Value x) {
  if (!x || !is_coded(x.dtype())) return x;
  const std::span values = coded_values(x.dtype());
  const auto count = static_cast<double>(values.size());
  const Expr codes = Expr(b, recoded(b, x, DType::u8)) & (count - 1);
  if (x.dtype() == DType::u4 || x.dtype() == DType::u2) return codes.to(DType::i8);
  if (is_coded_integer(x.dtype())) return (codes ^ (count / 2)).to(DType::i8) - count / 2;
  const Value table = b.constant(Tensor::of<float>({std::ssize(values)}, {values.begin(), values.end()}));
  return b.gather(table, codes.to(DType::i32), 0);
}

Value encoded(Builder& b, Value x, DType to, Encoding encoding) {
  const Expr given(b, x);
  if (to == DType::f8e4m3) {
    const Expr wide = given.to(DType::f32);
    const double overflow = thresholds(to, encoding.rounding).back();
    return (encoding.saturates ? wide : where(abs(given.to(DType::f64)) < overflow, wide, NAN)).to(to);
  }
  const Expr codes = is_coded_integer(to) ? given.to(DType::i32) & ((1 << code_bits(to)) - 1)
                                          : float_codes(given.to(DType::f64), to, encoding);
  return recoded(b, codes.to(DType::u8), to);
}

void erase_coded_types(Model& model) {
  if (!has_coded_types(model.graph)) return;
  const auto note = [&](const std::vector<std::string>& names, const Values& values) {
    for (size_t i = 0; i < names.size(); ++i) {
      if (is_coded(values[i].dtype())) model.coded_types[names[i]] = values[i].dtype();
    }
  };
  note(model.input_names, model.graph.parameters());
  note(model.output_names, model.graph.outputs);
  model.graph = with_codes_only(model.graph);
}

}  // namespace ingot::onnx
