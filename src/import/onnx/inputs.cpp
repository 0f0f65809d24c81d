#include "import/onnx/inputs.hpp"

#include <algorithm>
#include <array>
#include <cctype>

#include "import/onnx/branches.hpp"
#include "import/onnx/tensors.hpp"
#include "ops/ports.hpp"

namespace ingot::onnx {
namespace {

/// Whether exporters write this name for "any size", with no claim that two such sizes are equal.
bool is_placeholder(Name name) {
  constexpr auto words = std::to_array<std::string_view>({"none", "null", "unk", "unknown", "dyn", "dynamic", "any"});
  std::string lower(name);
  std::ranges::transform(lower, lower.begin(), [](unsigned char c) { return static_cast<char>(std::tolower(c)); });
  return name.find_first_not_of("?*-_ 0123456789") == Name::npos || std::ranges::count(words, lower) > 0;
}

/// A name that one input gives to two of its axes is a placeholder too: images called ["size", "size"] are seldom
/// required to be square.
std::set<Name> names_repeated_within_an_input(const std::vector<ValueInfo>& inputs) {
  std::set<Name> repeated;
  for (const ValueInfo& input : inputs) {
    std::set<Name> seen;
    for (const Dimension& dimension : input.shape.value_or(std::vector<Dimension>())) {
      if (!seen.insert(dimension.name).second) repeated.insert(dimension.name);
    }
  }
  return repeated;
}

class InputSymbols {
 public:
  explicit InputSymbols(const std::vector<ValueInfo>& inputs) : repeated_(names_repeated_within_an_input(inputs)) {}

  Dim size_of(const Dimension& dimension, Name input, size_t axis) {
    require(dimension.size <= max_extent, "its size {} is above the limit of {}", dimension.size, max_extent);
    if (dimension.size >= 0) return dimension.size;
    if (is_placeholder(dimension.name)) return symbols_.fresh(format("{}_{}", input, axis));
    if (repeated_.contains(dimension.name)) return symbols_.fresh(dimension.name);
    if (!shared_.contains(dimension.name)) shared_[dimension.name] = symbols_.fresh(dimension.name);
    return shared_.at(dimension.name);
  }

 private:
  SymbolNames symbols_;
  std::set<Name> repeated_;
  std::map<Name, Dim> shared_;
};

/// A map is two vectors, whose names end in these.
constexpr auto map_suffixes = std::to_array<std::string_view>({".keys", ".values"});

Value through_port(Builder& b, Value list, const Form& form) {
  Port port{form.is_sequence, form.is_optional, form.item.dtype, form.item.rank == ItemType::Rank::known};
  for (const std::optional<Dim>& size : form.item.sizes)
    port.sizes.push_back(size ? size->constant().value_or(-1) : -1);
  return b.emit(port, {list});
}

Datum add_input(Builder& b, Model& model, const ValueInfo& input, InputSymbols& symbols) {
  if (input.wrappers == std::vector{Wrapper::map}) {
    const Dim size = symbols.size_of({}, input.name, 0);
    for (const std::string_view suffix : map_suffixes) model.input_names.push_back(format("{}{}", input.name, suffix));
    const Value keys = b.parameter({dtype_from_code(input.key_type), {size}});
    return {Datum::Kind::map, {}, {keys, b.parameter({dtype_from_code(input.element_type), {size}})}};
  }
  model.input_names.emplace_back(input.name);
  if (!input.wrappers.empty()) {
    const Form form = declared_form(input);
    return unpacked(through_port(b, b.parameter({DType::list, {}}), form), form);
  }
  Type type{dtype_from_code(input.element_type), {}};
  for (const Dimension& dimension : input.shape.value_or(std::vector<Dimension>())) {
    type.shape.push_back(symbols.size_of(dimension, input.name, type.rank()));
  }
  return b.parameter(type);
}

/// `convert` of each reading of `x`, as one datum if their ranks allow.
Datum merged(Builder& b, const Datum& x, const std::function<Datum(const Datum&)>& convert) {
  if (x.kind != Datum::Kind::either) return convert(x);
  const auto part = [&](size_t i) { return [&, i]() -> Data { return {merged(b, x.parts[i], convert)}; }; };
  return branch(b, x.value, part(0), part(1)).front();
}

Value output_value(Builder& b, const Datum& given) {
  const Datum x = merged(b, given, [](const Datum& reading) { return reading; });
  if (x.kind == Datum::Kind::tensor) return x.value;
  if (x.kind == Datum::Kind::container) return through_port(b, packed(b, x, x.form), x.form);
  const Datum boxed = merged(b, given, [&](const Datum& reading) { return sequence_of({tensor_of(b, reading)}); });
  return through_port(b, boxed.value, {.item = boxed.form.item});
}

}  // namespace

Names declared_inputs(const GraphProto& graph) {
  Names names;
  for (const ValueInfo& input : graph.inputs) {
    if (!graph.initializers.contains(input.name)) names.push_back(input.name);
  }
  return names;
}

Form declared_form(const ValueInfo& type) {
  std::span wrappers(type.wrappers);
  const auto unwrap = [&](Wrapper wrapper) {
    const bool is_there = !wrappers.empty() && wrappers.front() == wrapper;
    if (is_there) wrappers = wrappers.subspan(1);
    return is_there;
  };
  Form form;
  form.is_optional = unwrap(Wrapper::optional);
  form.is_sequence = unwrap(Wrapper::sequence);
  if (!wrappers.empty()) {
    throw Error({.cause = "sparse tensors, and sequences of anything but tensors, are not supported",
                 .fix = "export the model with a dense tensor, or a sequence of them, there"});
  }
  form.item = {dtype_from_code(type.element_type), type.shape ? ItemType::Rank::known : ItemType::Rank::mixed};
  if (is_coded(form.item.dtype)) fail("sequences and optionals of {} are not supported", form.item.dtype);
  for (const Dimension& axis : type.shape.value_or(std::vector<Dimension>())) {
    form.item.sizes.push_back(axis.size < 0 ? std::nullopt : std::optional<Dim>(axis.size));
  }
  return form;
}

Data add_inputs(Builder& b, Model& model, const std::vector<ValueInfo>& inputs) {
  InputSymbols symbols(inputs);
  Data data;
  for (const ValueInfo& input : inputs) {
    const std::string where = b.checks.source = format("input '{}'", printable(input.name));
    data.push_back(located(where, [&] { return add_input(b, model, input, symbols); }));
  }
  b.checks.source.clear();
  return data;
}

void add_output(Builder& b, Model& model, Name name, const Datum& x) {
  if (x.kind == Datum::Kind::map) {
    for (const size_t i : {0, 1}) add_output(b, model, format("{}{}", name, map_suffixes[i]), x.parts[i]);
    return;
  }
  const std::string where = b.checks.source = format("output '{}'", printable(name));
  model.output_names.emplace_back(name);
  model.graph.outputs.push_back(located(where, [&] { return output_value(b, x); }));
}

}  // namespace ingot::onnx
