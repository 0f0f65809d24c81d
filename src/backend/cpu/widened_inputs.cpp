#include "backend/cpu/widened_inputs.hpp"

#include "backend/cpu/threads.hpp"
#include "backend/cpu/tiles/functions.hpp"

namespace ingot::cpu {
namespace {

struct Widening {
  size_t input;
  size_t element_bytes;
  int64_t elements;
  ArrayFunction convert;
  size_t scratch_offset;

  const void* run(const Operands& operands) const {
    constexpr int64_t piece = 4096;
    auto* wide = reinterpret_cast<float*>(operands.scratch + scratch_offset);
    any_task(divided_up(elements, piece), threads_for(static_cast<double>(elements) / 4), [&](int64_t task, int) {
      const void* from = static_cast<const std::byte*>(operands.inputs[input]) + task * piece * element_bytes;
      convert(std::min(piece, elements - task * piece), &from, wide + task * piece);
      return false;
    });
    return wide;
  }
};

}  // namespace

Launch with_widened_inputs(Launch launch, const Step& step, const StepFormat& format, const Bindings& bindings) {
  std::vector<Widening> widenings;
  for (size_t i = 0; i < format.inputs.size(); ++i) {
    const Value parameter = step.body->parameters()[i];
    if (format.inputs[i] == parameter.dtype()) continue;
    const int64_t elements = element_count(parameter.shape()).evaluate(bindings);
    widenings.push_back({i, size_of(format.inputs[i]), elements, convert_function(format.inputs[i], DType::f32),
                         whole_cache_lines(launch.scratch_bytes)});
    launch.scratch_bytes = widenings.back().scratch_offset + elements * sizeof(float);
  }
  if (widenings.empty()) return launch;
  launch.run = [=, run = std::move(launch.run), inputs = std::vector<const void*>()](const Operands& operands) mutable {
    inputs.assign(operands.inputs.begin(), operands.inputs.end());
    for (const Widening& widening : widenings) inputs[widening.input] = widening.run(operands);
    run({inputs, operands.output, operands.scratch});
  };
  return launch;
}

}  // namespace ingot::cpu
