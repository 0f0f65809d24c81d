#include "runtime/ports.hpp"

#include <algorithm>

#include "ops/ports.hpp"
#include "runtime/arguments.hpp"

namespace ingot {
namespace {

const std::vector<Extent>& any_rank() {
  static const std::vector<Extent> shape = {"..."};
  return shape;
}

void describe_port(const Port* port, TensorInfo& tensor) {
  require(port != nullptr, "the model does not say what the list '{}' holds", tensor.name);
  tensor = {tensor.name, port->dtype, port->has_rank ? std::vector<Extent>() : any_rank(), port->is_sequence,
            port->is_optional};
  for (const int64_t size : port->sizes) tensor.shape.push_back(size < 0 ? Extent("?") : Extent(size));
}

Array checked_item(const TensorInfo& input, const Array& item) {
  const auto admits = [](const Extent& wanted, int64_t size) {
    return std::holds_alternative<std::string>(wanted) || wanted == Extent(size);
  };
  if (item.dtype() == DType::list ||
      (input.shape != any_rank() && !std::ranges::equal(input.shape, item.shape(), admits))) {
    throw Error(
        {.cause = format("it holds {}{}, but the model takes {}", item.dtype(), item.shape(), input.type_text()),
         .fix = "pass arrays of that shape"});
  }
  return item.as(input.dtype);
}

Array checked_content(const TensorInfo& input, const Array& given) {
  if (!input.is_sequence) return checked_item(input, given);
  if (given.dtype() != DType::list) {
    throw Error({.cause = format("it is one array, but the model takes {}", input.type_text()),
                 .fix = "pass a list of arrays"});
  }
  std::vector<Array> items;
  for (const Array& item : given.items()) items.push_back(checked_item(input, item));
  return Array::of_list(std::move(items));
}

}  // namespace

void describe_ports(const Graph& graph, std::vector<TensorInfo>& inputs, std::vector<TensorInfo>& outputs) {
  std::map<Value, const Port*> ports;
  for (const auto& node : graph.nodes()) {
    if (const auto* port = node->op.as<Port>()) ports.emplace(node->inputs.front(), port);
  }
  for (size_t i = 0; i < inputs.size(); ++i) {
    if (inputs[i].dtype == DType::list) describe_port(ports[graph.parameters()[i]], inputs[i]);
  }
  for (size_t i = 0; i < outputs.size(); ++i) {
    if (outputs[i].dtype == DType::list) describe_port(graph.outputs[i].made_by<Port>(), outputs[i]);
  }
}

Array packed_input(const TensorInfo& input, const Array* given) {
  if (!given) return Array::of_list({});
  const Array content = checked_content(input, *given);
  return input.is_optional ? Array::of_list({content}) : content;
}

bool has_gpu_memory(const Array& array) {
  return array.dtype() == DType::list ? std::ranges::any_of(array.items(), has_gpu_memory) : array.device().is_gpu();
}

Tensor placed_list(Array& list, Device device) {
  std::vector<Array> items(list.items().begin(), list.items().end());
  Tensors views;
  for (Array& item : items) {
    if (item.dtype() == DType::list) {
      views.push_back(placed_list(item, device));
      continue;
    }
    if (item.device().is_gpu() && !is_in_place(item, device)) item = item.to(Device::cpu());
    if (is_numeric(item.dtype())) item = item.to(device);
    views.emplace_back(item.dtype(), item.shape(), std::string_view(item.data<char>(), item.bytes()), nullptr);
  }
  list = Array::of_list(std::move(items));
  return Tensor::of_list(std::move(views));
}

std::optional<Array> unpacked(const TensorInfo& tensor, const Array& held) {
  if (held.dtype() != DType::list || (tensor.is_sequence && !tensor.is_optional)) return held;
  return held.items().empty() ? std::nullopt : std::optional(held.items().front());
}

}  // namespace ingot
