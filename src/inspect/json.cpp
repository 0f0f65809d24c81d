#include "inspect/json.hpp"

#include "ingot/model_report.hpp"

namespace ingot::inspection {
namespace {

template <class T>
Json or_null(const std::optional<T>& value) {
  return value ? Json(*value) : Json();
}

template <class Items, class Convert>
Json list_of(const Items& items, const Convert& convert) {
  Json list = Json::array();
  for (const auto& item : items) list.push_back(convert(item));
  return list;
}

Json tensor_json(const TensorInfo& tensor) {
  const auto size_json = [](const Extent& extent) {
    return std::visit([](const auto& size) { return Json(size); }, extent);
  };
  Json json = {{"name", tensor.name}, {"dtype", name_of(tensor.dtype)}, {"shape", list_of(tensor.shape, size_json)}};
  if (tensor.is_sequence) json["sequence"] = true;
  if (tensor.is_optional) json["optional"] = true;
  return json;
}

Json declared_json(const DeclaredTensor& tensor) {
  Json json = tensor_json(tensor);
  if (!tensor.has_dtype) json["dtype"] = nullptr;
  return json;
}

Json signature_json(const SignatureReport& signature) {
  const std::optional<Diagnosis>& refusal = signature.refusal;
  return {
      {"signature", or_null(signature.key)},
      {"supported", !refusal},
      {"inputs", list_of(signature.inputs, declared_json)},
      {"outputs", list_of(signature.outputs, declared_json)},
      {"ops", signature.op_counts},
      {"unsupported", signature.unsupported},
      {"error", refusal ? Json{{"where", refusal->where}, {"cause", refusal->cause}, {"fix", refusal->fix}} : Json()}};
}

Json accuracy_json(const std::optional<Accuracy>& accuracy) {
  if (!accuracy) return nullptr;
  const auto layer_json = [](const WideLayer& layer) {
    return Json{{"source", layer.source}, {"reason", layer.reason}};
  };
  return {{"error", or_null(accuracy->error)}, {"max_error", accuracy->max_error},
          {"samples", accuracy->samples},      {"synthetic", accuracy->synthetic},
          {"share", accuracy->share},          {"wide_layers", list_of(accuracy->wide_layers, layer_json)}};
}

Json layers_json(const StepDetail& step) {
  return list_of(step.layers, [](const LayerName& layer) { return Json{{"name", layer.name}, {"op", layer.op}}; });
}

Json step_json(const StepDetail& step) {
  return {{"ops", step.ops},
          {"source", step.source},
          {"layers", layers_json(step)},
          {"precision", step.precision},
          {"tactic", step.tactic},
          {"placement", step.on_gpu ? "device" : "host"},
          {"result", step.result},
          {"result_bytes", or_null(step.result_bytes)},
          {"weight_bytes", step.weight_bytes},
          {"scratch_bytes", step.scratch_bytes},
          {"operations", step.work ? Json(step.work->operations) : Json()},
          {"bytes", step.work ? Json(step.work->bytes) : Json()},
          {"reads_steps", step.reads_steps},
          {"reads_inputs", step.reads_inputs},
          {"gives_outputs", step.gives_outputs},
          {"parent", or_null(step.parent)},
          {"region", step.parent ? Json(step.region) : Json()}};
}

Json arena_json(const Arena& arena) {
  const auto block_json = [](const ArenaBlock& block) {
    return Json{{"offset", block.offset},       {"bytes", block.bytes}, {"first_step", block.first_step},
                {"last_step", block.last_step}, {"owner", block.owner}, {"scratch", block.is_scratch}};
  };
  return {{"bytes", arena.bytes}, {"blocks", list_of(arena.blocks, block_json)}};
}

Json limits_json(const std::optional<HardwareLimits>& limits) {
  if (!limits) return nullptr;
  const auto bandwidth_json = [](const auto& at) { return Json{{"bytes", at.first}, {"bytes_per_second", at.second}}; };
  return {{"threads", limits->threads},
          {"operations_per_second", limits->operations},
          {"bandwidths", list_of(limits->bandwidths, bandwidth_json)}};
}

Json time_json(const StepDetail& step, const StepTime& time) {
  return {{"ops", step.ops},
          {"source", step.source},
          {"layers", layers_json(step)},
          {"precision", step.precision},
          {"tactic", step.tactic},
          {"runs", time.runs},
          {"median_ms", time.median_ms},
          {"mean_ms", time.mean_ms},
          {"operations", time.work.operations},
          {"bytes", time.work.bytes},
          {"limit_ms", or_null(time.limit_ms)},
          {"bound", time.limit_ms ? Json(time.is_memory_bound ? "memory" : "compute") : Json()}};
}

}  // namespace

Json json_of(const Inspection& found) {
  const Engine& engine = found.engine;
  return {{"device", engine.device().name()},
          {"precision", name_of(engine.precision())},
          {"accuracy", accuracy_json(engine.accuracy())},
          {"inputs", list_of(engine.inputs(), tensor_json)},
          {"outputs", list_of(engine.outputs(), tensor_json)},
          {"profiles", engine.profiles()},
          {"shapes", found.shapes},
          {"steps", list_of(found.steps, step_json)},
          {"arenas", list_of(found.arenas, arena_json)}};
}

Json json_of(const Profile& found) {
  Json steps = Json::array();
  for (size_t i = 0; i < found.times.size(); ++i) steps.push_back(time_json(found.inspection.steps[i], found.times[i]));
  return {{"calls", found.calls},
          {"median_ms", found.median_ms},
          {"outside_ms", found.outside_ms},
          {"limits", limits_json(found.limits)},
          {"steps", std::move(steps)}};
}

std::string dumped(const Json& json, int indent) {
  return json.dump(indent, ' ', true, Json::error_handler_t::replace);
}

}  // namespace ingot::inspection

namespace ingot {

std::string Inspection::json() const { return inspection::dumped(inspection::json_of(*this), 2); }

std::string Profile::json() const { return inspection::dumped(inspection::json_of(*this)); }

std::string ModelReport::json() const {
  using namespace inspection;
  Json report = {{"format", format}};
  report.update(signature_json(signatures.front()));
  report["signatures"] = list_of(signatures, signature_json);
  return dumped(report, 2);
}

}  // namespace ingot
