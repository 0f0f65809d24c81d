#include <algorithm>
#include <cctype>
#include <charconv>
#include <map>
#include <unordered_map>

#include "ir/unmapped.hpp"
#include "ops/registry.hpp"
#include "ops/text.hpp"

namespace ingot {
namespace {

constexpr int max_nesting = 256;

/// The count is checked first, since a damaged shape may be huge.
template <class T>
Tensor tensor_of(const Ints& shape, const std::vector<T>& values) {
  require(element_count(shape) == std::ssize(values), "{} values do not fill the shape {}", values.size(), shape);
  if constexpr (std::is_same_v<T, std::string>) {
    return Tensor::of_strings(shape, values);
  } else {
    return Tensor::of(shape, values);
  }
}

Tensor unpacked_strings(const Ints& shape, const Tensor& packed) {
  std::vector<std::string_view> strings;
  for (std::string_view rest = packed.bytes(); !rest.empty();) {
    size_t length = 0;
    rest = {std::from_chars(rest.begin(), rest.end(), length).ptr, rest.end()};
    require(rest.starts_with(':') && length < rest.size(), "a weight does not hold strings");
    strings.push_back(rest.substr(1, length));
    rest.remove_prefix(length + 1);
  }
  Tensor tensor = tensor_of(shape, strings);
  tensor.retain(packed.owner());
  return tensor;
}

/// The tokens of the text. Each call skips the spaces and comments before its token.
class Scanner {
 public:
  explicit Scanner(std::string_view text) : text_(text), rest_(text) {}

  int64_t line() const { return std::count(text_.begin(), rest_.begin(), '\n') + 1; }

  char peek() {
    while (!rest_.empty() &&
           (std::isspace(static_cast<unsigned char>(rest_.front())) != 0 || rest_.starts_with("//"))) {
      rest_.remove_prefix(rest_.front() == '/' ? std::min(rest_.find('\n'), rest_.size()) : 1);
    }
    return rest_.empty() ? '\0' : rest_.front();
  }

  bool accept(std::string_view token) {
    peek();
    const bool found = rest_.starts_with(token);
    if (found) rest_.remove_prefix(token.size());
    return found;
  }

  /// What comes next, up to the first `last`. Empty if a comment could hide that.
  std::string_view ahead_through(char last) {
    peek();
    const auto* end = std::ranges::find_if(rest_, [&](char c) { return c == last || c == '/'; });
    return end != rest_.end() && *end == last ? std::string_view(rest_.begin(), end + 1) : std::string_view();
  }

  void expect(std::string_view token) { require(accept(token), "expected '{}'", token); }

  std::string_view word() {
    peek();
    const auto* end =
        std::ranges::find_if_not(rest_, [](unsigned char c) { return std::isalnum(c) != 0 || c == '_' || c == '$'; });
    const std::string_view word(rest_.begin(), end);
    require(!word.empty(), "expected a name");
    rest_.remove_prefix(word.size());
    return word;
  }

  template <class T>
  T number() {
    peek();
    T value{};
    const auto [end, error] = std::from_chars(rest_.begin(), rest_.end(), value);
    require(error == std::errc(), "expected a number");
    rest_ = {end, rest_.end()};
    return value;
  }

  std::string quoted() {
    expect("\"");
    std::string text;
    while (!rest_.starts_with('"')) {
      require(rest_.size() > 3, "a string does not end");
      auto c = static_cast<unsigned char>(rest_.front());
      const bool escaped = c == '\\';
      if (escaped) std::from_chars(rest_.data() + 1, rest_.data() + 3, c, 16);
      text += static_cast<char>(c);
      rest_.remove_prefix(escaped ? 3 : 1);
    }
    rest_.remove_prefix(1);
    return text;
  }

  template <class Item>
  auto list(Item item, std::string_view open = "[", std::string_view close = "]") {
    std::vector<decltype(item())> items;
    expect(open);
    while (!accept(close)) {
      if (!items.empty()) expect(",");
      items.push_back(item());
    }
    return items;
  }

  template <class T>
  std::vector<T> numbers() {
    return list([this] { return number<T>(); });
  }

 private:
  std::string_view text_;
  std::string_view rest_;
};

class Parser {
 public:
  Parser(Scanner& in, std::span<const Tensor> weights) : in_(in), weights_(weights) {}

  Model model() {
    while (in_.accept("symbol")) {
      const std::string name(in_.word());
      const Ints bounds = in_.numbers<int64_t>();
      require(bounds.size() == 2 && (std::isalpha(name.front()) != 0 || name.front() == '$'),
              "a symbol needs a name and [low, high]");
      symbols_.emplace(name, Dim::symbol(name, {bounds[0], bounds[1]}));
    }
    Model model;
    in_.expect("inputs");
    model.input_names = in_.list([this] { return in_.quoted(); });
    in_.expect("outputs");
    model.output_names = in_.list([this] { return in_.quoted(); });
    while (in_.accept("coded")) {
      const std::string name = in_.quoted();
      const std::optional<DType> dtype = dtype_named(in_.word());
      require(dtype && is_coded(*dtype), "'{}' is given a type that is not coded", name);
      model.coded_types[name] = *dtype;
    }
    while (in_.accept("check")) {
      const Shape margin = shape();
      require(margin.size() == 1, "a check has one margin");
      model.checks.push_back({margin.front(), in_.quoted(), shape(), source()});
    }
    in_.expect("graph");
    model.graph = graph();
    require(in_.peek() == '\0', "there is text after the graph");
    require(model.input_names.size() == model.graph.parameters().size() &&
                model.output_names.size() == model.graph.outputs.size(),
            "the names do not match the graph's inputs and outputs");
    return model;
  }

 private:
  template <class Parse>
  auto nested(Parse parse) {
    require(++nesting_ <= max_nesting, "the text nests more than {} deep", max_nesting);
    auto result = parse();
    --nesting_;
    return result;
  }

  Graph graph() {
    Graph graph;
    std::map<std::string_view, Value> named;
    const auto operand = [&] {
      in_.expect("%");
      const auto found = named.find(in_.word());
      require(found != named.end(), "a value is used before it is made");
      return found->second;
    };
    in_.expect("{");
    while (!in_.accept("return")) {
      const auto names = in_.list([this] { return in_.expect("%"), in_.word(); }, "", "=");
      const Op blank = blank_op(in_.word());
      const Values inputs = in_.list(operand, "(", ")");
      const Op op = blank.edited([this](const Fields& fields) { read_fields(fields); });
      Checks checks{.source = source(), .pending = {}};
      const auto* parameter = op.as<Parameter>();
      const Node& node = parameter ? *graph.add_parameter(parameter->type).node : graph.append(op, inputs, checks);
      require(names.size() == node.types.size(), "{} has {} results", op.name(), node.types.size());
      for (size_t i = 0; i < names.size(); ++i) named[names[i]] = node.result(i);
    }
    graph.outputs = in_.list(operand, "(", ")");
    in_.expect("}");
    return graph;
  }

  void read_fields(const Fields& fields) {
    for (const Field& field : fields) {
      in_.expect(field.name);
      in_.expect("=");
      std::visit([this](auto target) { this->read(target); }, field.value);
    }
  }

  void read(bool* flag) { *flag = in_.number<int>() != 0; }
  void read(double* number) { *number = in_.number<double>(); }
  void read(std::string* text) { *text = in_.quoted(); }
  void read(int64_t* number) { *number = in_.number<int64_t>(); }
  void read(Ints* numbers) { *numbers = in_.numbers<int64_t>(); }
  void read(Shape* sizes) { *sizes = shape(); }
  void read(Region* region) {
    *region = std::make_shared<const Graph>(nested([this] { return graph(); }));
  }

  void read(DType* dtype) {
    const auto named = dtype_named(in_.word());
    if (!named) fail("expected an element type");
    *dtype = *named;
  }

  void read(EnumField choice) {
    const auto found = std::ranges::find(choice.names, in_.word());
    require(found != choice.names.end(), "expected one of {}", fmt::join(choice.names, ", "));
    *choice.value = static_cast<std::uint8_t>(found - choice.names.begin());
  }

  void read(Tensor* tensor) {
    DType dtype{};
    read(&dtype);
    require(dtype != DType::list, "a list cannot be a constant");
    const Ints sizes = in_.numbers<int64_t>();
    if (in_.accept("#")) {
      const auto place = in_.number<size_t>();
      require(place < weights_.size(), "there is no weight #{}", place);
      const Tensor& weight = weights_[place];
      *tensor = dtype == DType::string ? unpacked_strings(sizes, unmapped(weight))
                                       : Tensor(dtype, sizes, weight.bytes(), weight.owner());
    } else if (dtype == DType::string) {
      *tensor = tensor_of(sizes, in_.list([this] { return in_.quoted(); }));
    } else if (dtype == DType::f64) {
      *tensor = tensor_of(sizes, in_.numbers<double>());
    } else {
      *tensor = (is_float(dtype) ? tensor_of(sizes, in_.numbers<float>()) : tensor_of(sizes, in_.numbers<int64_t>()))
                    .cast(dtype);
    }
  }

  std::string source() { return in_.accept("@") ? in_.quoted() : ""; }

  Shape shape() {
    // A model with free sizes repeats a few long expressions many times.
    const std::string_view text = in_.ahead_through(']');
    if (const auto known = shapes_.find(text); !text.empty() && known != shapes_.end() && in_.accept(text))
      return known->second;
    return shapes_[text] = in_.list([this] { return sum(); });
  }

  Dim sum() {
    Dim total = product();
    while (in_.peek() == '+' || in_.peek() == '-') {
      in_.accept("+");
      total = total + product();
    }
    return total;
  }

  Dim product() {
    Dim total = in_.accept("-") ? -factor() : factor();
    while (in_.accept("*")) total = total * factor();
    return total;
  }

  Dim factor() {
    if (std::isdigit(static_cast<unsigned char>(in_.peek())) != 0)
      return static_cast<int64_t>(in_.number<std::uint64_t>());
    const std::string_view name = in_.word();
    if (in_.peek() != '(') {
      const auto symbol = symbols_.find(name);
      require(symbol != symbols_.end(), "the symbol '{}' is not declared", name);
      return symbol->second;
    }
    static const std::map<std::string_view, Atom::Kind> kinds = {{"floordiv", Atom::Kind::floordiv},
                                                                 {"min", Atom::Kind::min},
                                                                 {"max", Atom::Kind::max},
                                                                 {"broadcast", Atom::Kind::broadcast}};
    const Shape operands = nested([this] { return in_.list([this] { return sum(); }, "(", ")"); });
    require(kinds.contains(name) && operands.size() == 2, "'{}' is not a function of two sizes", name);
    return combine(kinds.at(name), operands[0], operands[1]);
  }

  Scanner& in_;
  std::span<const Tensor> weights_;
  std::map<std::string, Dim, std::less<>> symbols_;
  std::unordered_map<std::string_view, Shape> shapes_;
  int nesting_ = 0;
};

}  // namespace

Model parse_model(std::string_view text, std::span<const Tensor> weights) {
  Scanner in(text);
  try {
    return Parser(in, weights).model();
  } catch (const Error& error) {
    throw error.at(format("line {} of the graph's text", in.line()));
  }
}

}  // namespace ingot
