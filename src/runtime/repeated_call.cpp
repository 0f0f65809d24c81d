#include "runtime/repeated_call.hpp"

#include "runtime/arguments.hpp"
#include "runtime/other_ranks.hpp"
#include "runtime/ports.hpp"

namespace ingot {
namespace {

Arrays placed(Arrays arrays, Device device) {
  for (auto& [name, array] : arrays) {
    if (array.dtype() != DType::string) array = array.to(device);
  }
  return arrays;
}

}  // namespace

Arrays host_inputs(const Engine& engine, const Arrays& inputs) {
  const std::vector<Array> conformed = conform_inputs(engine.inputs(), inputs);
  Arrays on_host;
  for (size_t i = 0; i < conformed.size(); ++i) {
    const TensorInfo& input = engine.inputs()[i];
    if (const auto array = unpacked(input, conformed[i])) on_host.emplace(input.name, array->to(Device::cpu()));
  }
  return on_host;
}

RepeatedCall::RepeatedCall(const Engine& engine, const Arrays& inputs)
    : context_(engine.context()),
      inputs_(placed(inputs, engine.device())),
      outputs_(placed(context_.run(inputs), engine.device())),
      can_queue_(!compiled_for(engine, shapes_of(inputs)).why_no_buffers) {}

void RepeatedCall::operator()() {
  if (can_queue_) {
    context_.enqueue(inputs_, outputs_);
  } else {
    context_.run(inputs_);
  }
}

}  // namespace ingot
