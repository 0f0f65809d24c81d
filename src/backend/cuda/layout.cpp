#include "backend/cuda/layout.hpp"

#include <algorithm>

#include "backend/cuda/launch.hpp"

namespace ingot::cuda {
namespace {

/// Larger steps fill the GPU alone, and would only keep more tensors alive.
constexpr size_t max_bytes_written_beside = size_t{8} << 20U;

struct Use {
  size_t place;
  bool writes;
};

bool conflict(std::span<const Use> earlier, std::span<const Use> later) {
  return std::ranges::find_first_of(earlier, later, [](const Use& a, const Use& b) {
           return a.place == b.place && (a.writes || b.writes);
         }) != earlier.end();
}

}  // namespace

Layout::Layout(const GpuProgram& program, const Bindings& bindings) {
  const Schedule& schedule = program.schedule;
  std::vector<size_t> bytes;
  std::vector<bool> is_temporary;
  for (const Buffer& buffer : schedule.buffers) {
    bytes.push_back(tensor_bytes(buffer.dtype, buffer.elements, bindings));
    is_temporary.push_back(buffer.kind == Buffer::Kind::temporary);
  }
  for (const Variant& variant : program.variants_for(bindings)) {
    const Step& step = schedule.steps[steps.size()];
    PlacedStep& placed = steps.emplace_back(PlacedStep{&variant, step.inputs});
    placed.places.push_back(step.output);
    placed.has_work = bytes[step.output] > 0 && std::ranges::any_of(variant.tactic->kernels, [&](const Kernel& kernel) {
                        return kernel.blocks.evaluate(bindings) > 0;
                      });
    for (const auto& [type, packing] : variant.tactic->extras) {
      placed.places.push_back(bytes.size());
      bytes.push_back(tensor_bytes(type.dtype, element_count(type.shape), bindings));
      is_temporary.push_back(!packing);
    }
  }

  // Steps that may overlap happen at one time. What no kernel touches takes no memory.
  lifetimes.resize(bytes.size());
  std::vector<Use> running;
  size_t time = 0;
  for (size_t i = 0; i < steps.size(); ++i) {
    if (!steps[i].has_work) continue;
    std::vector<Use> uses;
    for (const auto [slot, steps_back] : steps[i].variant->tactic->slots_used())
      uses.push_back({steps[i - steps_back].places[slot], slot >= schedule.steps[i - steps_back].inputs.size()});
    steps[i].runs_beside = program.target.architecture >= 90 && time > 0 &&
                           bytes[schedule.steps[i].output] <= max_bytes_written_beside && !conflict(running, uses);
    if (!steps[i].runs_beside) running.clear(), ++time;
    steps[i].time = time;
    running.insert(running.end(), uses.begin(), uses.end());
    for (const Use& use : uses) {
      Lifetime& lifetime = lifetimes[use.place];
      if (is_temporary[use.place]) lifetime = {bytes[use.place], lifetime.first > 0 ? lifetime.first : time, time};
    }
  }
  memory = plan_memory(lifetimes);
}

}  // namespace ingot::cuda
