#include "backend/cuda/weights.hpp"

#include "backend/common/memory_plan.hpp"
#include "backend/cuda/device.hpp"
#include "backend/cuda/parallel.hpp"
#include "ir/evaluate.hpp"
#include "ops/text.hpp"

namespace ingot::cuda {
namespace {

struct Wanted {
  Tensors inputs;
  Region packing;  ///< If null, the constant is inputs[0] as it stands.
  size_t bytes;
  std::vector<std::shared_ptr<void>*> users = {};
};

class WantedList {
 public:
  explicit WantedList(const Schedule& schedule) : schedule_(schedule) {}

  void add(std::vector<Variant>& variants) {
    for (size_t i = 0; i < variants.size(); ++i) {
      variants[i].constants.resize(schedule_.steps[i].inputs.size() + 1 + variants[i].tactic->extras.size());
      for (const auto [slot, steps_back] : variants[i].tactic->slots_used())
        add(schedule_.steps[i - steps_back], variants[i - steps_back], slot);
    }
  }

  std::vector<Wanted> all;

 private:
  void add(const Step& step, Variant& variant, size_t slot) {
    if (slot < step.inputs.size()) {
      const Buffer& buffer = schedule_.buffers[step.inputs[slot]];
      if (buffer.kind != Buffer::Kind::constant) return;
      want(format("{}", step.inputs[slot]), {{buffer.constant}, nullptr, buffer.constant.bytes().size()},
           variant.constants[slot]);
    } else if (slot > step.inputs.size()) {
      const auto& [type, packing] = variant.tactic->extras[slot - step.inputs.size() - 1];
      if (!packing) return;
      Wanted packed{{}, packing, static_cast<size_t>(element_count(type.shape).value()) * size_of(type.dtype)};
      std::string key = print_graph(*packing);
      for (const BufferId input : step.inputs) {
        key += format(" {}", fmt::ptr(packed.inputs.emplace_back(schedule_.buffers[input].constant).data()));
      }
      want(key, std::move(packed), variant.constants[slot]);
    }
  }

  void want(const std::string& key, Wanted wanted, std::shared_ptr<void>& user) {
    const auto [place, is_new] = places_.try_emplace(key, all.size());
    if (is_new) all.push_back(std::move(wanted));
    all[place->second].users.push_back(&user);
  }

  const Schedule& schedule_;
  std::map<std::string, size_t> places_;
};

}  // namespace

void place_constants(GpuProgram& program, const Progress& progress) {
  WantedList list(program.schedule);
  for (std::vector<Variant>& variants : program.variants) list.add(variants);
  std::vector<Lifetime> forever;
  forever.reserve(list.all.size());
  for (const Wanted& wanted : list.all) forever.push_back({.bytes = wanted.bytes});
  const MemoryPlan memory = plan_memory(forever);
  const auto block = allocate(program.device, memory.bytes);
  const auto place = [&](size_t i) {
    const Wanted& wanted = list.all[i];
    const std::shared_ptr<void> address(block, static_cast<std::byte*>(block.get()) + memory.offsets[i]);
    const Tensors tensors = wanted.packing ? evaluate(*wanted.packing, wanted.inputs, {}) : wanted.inputs;
    upload(program.device, address.get(), tensors.front().bytes());
    for (auto* user : wanted.users) *user = address;
  };
  run_in_parallel(list.all.size(), place, "placing weights", progress);
}

}  // namespace ingot::cuda
