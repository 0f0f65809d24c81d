#include <algorithm>
#include <map>
#include <unordered_map>

#include "ops/text.hpp"

namespace ingot {
namespace {

constexpr int64_t max_inline_elements = 8;

std::string quoted(std::string_view text) {
  std::string result = "\"";
  for (const unsigned char c : text) {
    const bool plain = c >= ' ' && c < 0x7f && c != '"' && c != '\\';
    if (plain) {
      result += static_cast<char>(c);
    } else {
      result += format("\\{:02x}", c);
    }
  }
  return result + '"';
}

std::string quoted_list(const std::vector<std::string>& texts) {
  std::vector<std::string> items;
  items.reserve(texts.size());
  for (const std::string& text : texts) items.push_back(quoted(text));
  return format("[{}]", fmt::join(items, ", "));
}

std::string elements_of(const Tensor& tensor) {
  if (tensor.dtype() == DType::string) return quoted_list({tensor.strings().begin(), tensor.strings().end()});
  if (tensor.dtype() == DType::f64) return format("{}", tensor.to_vector<double>());
  if (is_float(tensor.dtype())) return format("{}", tensor.to_vector<float>());
  return format("{}", tensor.to_vector<int64_t>());
}

/// Bytes: each string after its length in decimal and a colon.
Tensor packed_strings(const Tensor& tensor) {
  const auto packed = std::make_shared<std::string>();
  for (const std::string_view text : tensor.strings())
    fmt::format_to(std::back_inserter(*packed), "{}:{}", text.size(), text);
  return {DType::u8, {std::ssize(*packed)}, *packed, packed};
}

class Printer {
 public:
  using NameLarge = std::function<std::string(const Tensor&)>;

  Printer(NameLarge name_large, bool with_sources) : name_large_(std::move(name_large)), with_sources_(with_sources) {}

  std::string graph(const Graph& graph) {
    std::unordered_map<Value, std::string> names;
    const auto list = [&](const Values& values) {
      std::vector<std::string_view> items;
      for (const Value& value : values) items.emplace_back(names.at(value));
      return format("{}", fmt::join(items, ", "));
    };
    const std::string outer(2 * depth_++, ' ');
    std::string text = "{\n";
    for (const auto& node : graph.nodes()) {
      Values results;
      for (size_t i = 0; i < node->types.size(); ++i) {
        names.emplace(results.emplace_back(node->result(i)), format("%{}", names.size()));
      }
      text += format("{}  {} = {}({}){}", outer, list(results), node->op.name(), list(node->inputs), fields(node->op));
      text += source(node->source);
      if (!node->inputs.empty() && !results.empty()) text += format("  // {}", fmt::join(node->types, ", "));
      text += '\n';
    }
    --depth_;
    return text + format("{}  return({})\n{}}}", outer, list(graph.outputs), outer);
  }

  std::string fields(const Op& op) {
    std::string text;
    for (const Field& field : op.fields()) {
      text += format(" {}={}", field.name, std::visit([this](auto value) { return this->field(value); }, field.value));
    }
    return text;
  }

  std::string field(const Shape* shape) {
    for (const Dim& dim : *shape)
      dim.for_each_symbol([&](const Atom& atom) { symbols.emplace(atom.text, atom.bounds); });
    return format("{}", *shape);
  }

  std::string source(const std::string& source) const {
    return with_sources_ && !source.empty() ? " @" + quoted(source) : "";
  }

  std::map<std::string, Bounds> symbols;  ///< Those printed so far.

 private:
  static std::string field(const bool* flag) { return *flag ? "1" : "0"; }
  static std::string field(const double* number) { return format("{}", *number); }
  static std::string field(const std::string* text) { return quoted(*text); }
  static std::string field(const int64_t* number) { return format("{}", *number); }
  static std::string field(const Ints* numbers) { return format("{}", *numbers); }
  static std::string field(const DType* dtype) { return format("{}", *dtype); }
  static std::string field(EnumField choice) { return std::string(choice.names[*choice.value]); }
  std::string field(const Region* region) { return graph(**region); }
  std::string field(const Tensor* tensor) {
    return tensor->type().text() +
           (tensor->size() <= max_inline_elements ? elements_of(*tensor) : name_large_(*tensor));
  }

  NameLarge name_large_;
  bool with_sources_;
  size_t depth_ = 0;
};

template <class T>
  requires std::is_trivially_copyable_v<T>
void append_identity(std::string& identity, const T* value) {
  identity.append(reinterpret_cast<const char*>(value), sizeof(T));
}

void append_identity(std::string& identity, std::string_view bytes) {
  const size_t length = bytes.size();
  append_identity(identity, &length);
  identity += bytes;
}

void append_identity(std::string& identity, EnumField choice) { append_identity(identity, choice.value); }
void append_identity(std::string& identity, const std::string* text) { append_identity(identity, *text); }

void append_identity(std::string& identity, const Ints* numbers) {
  append_identity(identity, {reinterpret_cast<const char*>(numbers->data()), numbers->size() * sizeof(int64_t)});
}

void append_identity(std::string& identity, const Shape* shape) {
  for (const Dim& size : *shape) (identity += size.text()) += ',';
  identity += ';';
}

void append_identity(std::string& identity, const Region* region) {
  const auto address = [](const Tensor& tensor) { return format("{}", fmt::ptr(tensor.data())); };
  append_identity(identity, Printer(address, false).graph(**region));
}

void append_identity(std::string& identity, const Tensor* tensor) {
  const DType dtype = tensor->dtype();
  const void* address = tensor->data();
  append_identity(identity, &dtype);
  append_identity(identity, &tensor->shape());
  if (tensor->size() > max_inline_elements) return append_identity(identity, &address);
  append_identity(identity, dtype == DType::string ? elements_of(*tensor) : tensor->bytes());
}

}  // namespace

std::string print_model(const Model& model, Tensors& weights) {
  std::map<std::pair<const void*, size_t>, size_t> places;
  const Tensors earlier = weights;
  const auto name_large = [&](const Tensor& tensor) {
    const auto [found, is_new] = places.try_emplace({tensor.data(), tensor.bytes().size()}, weights.size());
    if (is_new) {
      const Tensor weight = tensor.dtype() == DType::string ? packed_strings(tensor) : tensor;
      const auto same = std::ranges::find_if(earlier, [&](const Tensor& other) {
        return other.dtype() == weight.dtype() && other.bytes() == weight.bytes();
      });
      if (same == earlier.end()) weights.push_back(weight);
      if (same != earlier.end()) found->second = same - earlier.begin();
    }
    return format("#{}", found->second);
  };
  Printer printer(name_large, true);
  std::string body = format("inputs {}\noutputs {}\n", quoted_list(model.input_names), quoted_list(model.output_names));
  for (const auto& [name, dtype] : model.coded_types) body += format("coded {} {}\n", quoted(name), dtype);
  for (const Check& check : model.checks) {
    const Shape margin = {check.margin};
    body += format("check {} {} {}{}\n", printer.field(&margin), quoted(check.cause), printer.field(&check.values),
                   printer.source(check.source));
  }
  body += format("graph {}\n", printer.graph(model.graph));
  std::string text;
  for (const auto& [name, bounds] : printer.symbols)
    text += format("symbol {} [{}, {}]\n", name, bounds.low, bounds.high);
  return text + body;
}

std::string print_graph(const Graph& graph) {
  return Printer([](const Tensor&) { return ""; }, false).graph(graph);
}

std::string identity_of(const Op& op) {
  std::string identity(op.name());
  for (const Field& field : op.fields()) std::visit([&](auto value) { append_identity(identity, value); }, field.value);
  return identity;
}

}  // namespace ingot
