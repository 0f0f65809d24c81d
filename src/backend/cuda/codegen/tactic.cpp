#include "backend/cuda/codegen/tactic.hpp"

namespace ingot::cuda {

Tensors constants_of(const Problem& problem) {
  Tensors constants;
  for (size_t slot = 0; slot < problem.output_slot(); ++slot) constants.push_back(problem.slots[slot].constant);
  return constants;
}

std::vector<SlotRef> Tactic::slots_used() const {
  std::vector<SlotRef> used;
  for (const Kernel& kernel : kernels) {
    used.insert(used.end(), kernel.slots.begin(), kernel.slots.end());
    for (const TensorMapSpec& map : kernel.maps) used.push_back(map.slot);
  }
  return used;
}

}  // namespace ingot::cuda
