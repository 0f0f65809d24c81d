#include "import/onnx/node.hpp"

#include "import/onnx/cases.hpp"
#include "import/onnx/scope.hpp"
#include "ops/ordering.hpp"

namespace ingot::onnx {

OnnxNode::OnnxNode(const NodeProto& proto, Scope& scope, Decisions decisions)
    : proto_(&proto), scope_(&scope), attributes_(scope.attributes_of(proto)), decisions_(std::move(decisions)) {}

bool OnnxNode::in_opset(Since since) const { return scope_->opset_of(*proto_) >= since.opset; }

Datum OnnxNode::datum(size_t index) {
  read_inputs_.insert(index);
  return index < proto_->inputs.size() ? scope_->find(proto_->inputs[index]) : Datum();
}

Value OnnxNode::optional_input(size_t index) { return tensor_of(scope_->builder(), datum(index)); }

Value OnnxNode::input(size_t index) {
  const Value value = optional_input(index);
  require(static_cast<bool>(value), "it lacks input {}, which it needs in opset {}", index, scope_->opset_of(*proto_));
  return value;
}

bool OnnxNode::input_comes_from(size_t index, std::string_view op_type) const {
  return index < input_count() && std::ranges::any_of(
                                      scope_->graph().nodes,
                                      [&](const NodeProto& node) {
                                        return std::ranges::count(node.outputs, proto_->inputs[index]) > 0 &&
                                               qualified_type_of(node) == op_type;
                                      });
}

Values OnnxNode::inputs() {
  Values values = {input(0)};
  while (values.size() < proto_->inputs.size()) values.push_back(input(values.size()));
  return values;
}

Ints OnnxNode::one_of(Value x, const std::vector<Ints>& cases) {
  if (const Tensor* known = constant_of(x)) return known->to_vector<int64_t>();
  if (decisions_taken_ < decisions_.size()) return decisions_[decisions_taken_++];
  throw Undecided{x, cases};  // NOLINT(bugprone-std-exception-baseclass): only the scope catches it
}

Ints OnnxNode::axes(Value x, size_t rank, bool is_ordered) {
  if (!x || element_count(x.shape()) == 0) return {};
  Builder& b = scope_->builder();
  if (const Tensor* known = constant_of(x)) {
    Ints axes = known->to_vector<int64_t>();
    for (int64_t& axis : axes) axis = normalized_axis(axis, rank);
    const Ints distinct = normalized_axes(axes, rank);
    require(!is_ordered || distinct.size() == axes.size(), "the axes {} repeat", axes);
    return is_ordered ? axes : distinct;
  }
  if (!is_static(x.shape())) refuse("a list of axes whose length is not known until the model runs");
  const Dim count = element_count(x.shape());
  const Value given = b.wrap_negative(b.reshape(x, {count}), static_cast<int64_t>(rank));
  return one_of(is_ordered ? given : top_k(b, given, count, /*greatest=*/false).values,
                possible_axes(count.value(), rank, is_ordered));
}

Ints OnnxNode::axis_list(Value x, size_t rank) { return axes(x, rank, true); }

Ints OnnxNode::axis_set(Value x, size_t rank) { return axes(x, rank, false); }

const Attribute* OnnxNode::take(Name name) {
  read_attributes_.insert(name);
  const auto found = attributes_.find(name);
  return found == attributes_.end() ? nullptr : &found->second;
}

Value OnnxNode::constant_attr(Name name) {
  const Attribute* attribute = take(name);
  if (!attribute) return {};
  const auto to_tensor = [&]<class T>(const T& value) -> Tensor {
    if constexpr (std::is_arithmetic_v<T>) {
      return Tensor::of<T>({}, {value});
    } else if constexpr (std::is_same_v<T, Ints> || std::is_same_v<T, std::vector<float>>) {
      return Tensor::of({std::ssize(value)}, value);
    } else if constexpr (std::is_same_v<T, std::string_view>) {
      return Tensor::of_strings({}, std::vector{std::string(value)});
    } else if constexpr (std::is_same_v<T, Names>) {
      return Tensor::of_strings({std::ssize(value)}, std::vector<std::string>(value.begin(), value.end()));
    } else if constexpr (std::is_same_v<T, TensorProto>) {
      return scope_->tensors().read(value);
    } else {
      refuse(format("an attribute '{}' that holds neither numbers nor strings", name));
    }
  };
  return scope_->builder().constant(std::visit(to_tensor, *attribute));
}

Value OnnxNode::attr_or_input(Name name, size_t index, Since became_input) {
  return in_opset(became_input) ? optional_input(index) : constant_attr(name);
}

void OnnxNode::refuse(std::string_view what) {
  throw Error({.cause = format("{} is not supported", what),
               .fix = "export the model without it, or name outputs that come before this node"});
}

void OnnxNode::require_all_read() const {
  for (const auto& [name, value] : attributes_) {
    if (read_attributes_.contains(name)) continue;
    refuse(format("in opset {}, the attribute '{}'", scope_->opset_of(*proto_), printable(name)));
  }
  for (size_t i = 0; i < proto_->inputs.size(); ++i) {
    if (read_inputs_.contains(i) || proto_->inputs[i].empty()) continue;
    refuse(format("in opset {}, input {} ('{}')", scope_->opset_of(*proto_), i, printable(proto_->inputs[i])));
  }
}

Ints ints_or_none(Value x, std::string_view what) {
  return !x || element_count(x.shape()) == 0 ? Ints() : required_ints(x, what);
}

Ints axes_or_all(const Ints& axes, Value x) { return axes.empty() ? first_integers(x.rank()) : axes; }

}  // namespace ingot::onnx
