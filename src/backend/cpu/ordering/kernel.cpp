#include "backend/cpu/ordering/kernel.hpp"

#include "backend/cpu/ordering/plans.hpp"
#include "passes/fuse.hpp"

namespace ingot::cpu {

void Sharing::run(const std::function<void(int64_t, int64_t, int64_t)>& work) const {
  if (parts_ == 1) return work(0, 0, items_);
  any_thread([&](int thread, int team) {
    for (int64_t part = thread; part < parts_; part += team) {
      work(part, items_ * part / parts_, items_ * (part + 1) / parts_);
    }
    return false;
  });
}

Kernel ordering_kernel(const Step& step) {
  const Node* anchor = anchor_of(*step.body);
  if (!anchor || !is_ordering_op(anchor->op)) return nullptr;
  return [step, anchor, parameters = operand_parameters(*step.body)](const Bindings& bindings) {
    SizedOp sized{{}, evaluate(anchor->result().shape(), bindings), step.source};
    if (element_count(sized.result) == 0) return Launch{"empty", 0, [](const Operands& /*operands*/) {}};
    for (size_t i = 0; i < parameters.size(); ++i) {
      sized.inputs.push_back({anchor->inputs[i].dtype(), evaluate(anchor->inputs[i].shape(), bindings), parameters[i]});
    }
    if (const auto* op = anchor->op.as<Scatter>()) return plan(*op, sized);
    if (const auto* op = anchor->op.as<Scan>()) return plan(*op, sized);
    if (const auto* op = anchor->op.as<TopK>()) return plan(*op, sized);
    if (const auto* op = anchor->op.as<SearchSorted>()) return plan(*op, sized);
    return plan(*anchor->op.as<Suppress>(), sized);
  };
}

}  // namespace ingot::cpu
