#include "backend/cpu/fixed_lookups.hpp"

#include <algorithm>

#include "ops/movement.hpp"

namespace ingot::cpu {
namespace {

using Kind = loop::Instruction::Kind;

bool uses(const loop::Instruction& user, loop::Id id) { return std::ranges::count(user.operands, id) > 0; }

}  // namespace

FixedLookups::FixedLookups(loop::Loop& loop, StepFormat& format, std::string source) : source_(std::move(source)) {
  if (loop.phases.size() != 1 || !loop.phases.front().axes.empty()) return;
  for (const loop::Axis& axis : loop.axes) points_ = points_ * axis.extent;
  for (loop::Id id = 0; id < loop.code.size(); ++id) {
    if (loop.code[id].kind != Kind::lookup || !take_out(loop, id, format)) continue;
    const loop::Id index = loop.code[id].operands.front();
    loop.code[id] = {.kind = Kind::literal, .dtype = DType::i32, .literal = Tensor(DType::i32, {})};
    const bool is_used =
        loop.phases.front().store->value == index ||
        std::ranges::any_of(loop.code, [&](const loop::Instruction& user) { return uses(user, index); });
    if (!is_used) loop.code[index] = loop.code[id];
  }
}

bool FixedLookups::take_out(loop::Loop& loop, loop::Id id, StepFormat& format) {
  const loop::Instruction& lookup = loop.code[id];
  const loop::Instruction& index = loop.code[lookup.operands.front()];
  const bool is_stored = index.kind == Kind::load && index.guards.empty() && is_fixed(index.position) &&
                         (index.dtype == DType::i32 || index.dtype == DType::i64);
  // A load may have the guard that the axis is not empty, which any valid index proves.
  const auto can_shift = [&](const loop::Instruction& user) {
    if (!uses(user, id)) return true;
    const std::optional<Dim> stride = user.position.stride_of(lookup.variable);
    return user.kind == Kind::load && user.operands.size() == 1 && stride && is_fixed(*stride) &&
           std::ranges::all_of(user.guards, [&](const Dim& guard) { return guard == lookup.position - 1; });
  };
  const auto is_user = [&](const loop::Instruction& user) { return uses(user, id); };
  if (!is_stored || !lookup.guards.empty() || !std::ranges::all_of(loop.code, can_shift) ||
      std::ranges::none_of(loop.code, is_user))
    return false;
  for (loop::Instruction& load : loop.code) {
    if (!is_user(load)) continue;
    const DType stored = format.inputs[load.buffer];
    shifted_.push_back({load.buffer, *load.position.stride_of(lookup.variable) * static_cast<int64_t>(size_of(stored)),
                        index.buffer, index.position, index.dtype, lookup.position});
    load = {.kind = Kind::load,
            .dtype = load.dtype,
            .position = load.position.substitute(lookup.variable, 0),
            .buffer = format.inputs.size()};
    format.inputs.push_back(stored);
  }
  return true;
}

Launch FixedLookups::around(Launch launch, const Bindings& bindings) const {
  if (shifted_.empty()) return launch;
  if (points_.evaluate(bindings) == 0) return {"empty", 0, [](const Operands& /*operands*/) {}};
  std::vector<Shifted> sized = shifted_;
  for (Shifted& each : sized) {
    for (Dim* size : {&each.stride_bytes, &each.index_position, &each.limit}) *size = size->evaluate(bindings);
  }
  launch.run = [this, sized = std::move(sized), run = std::move(launch.run),
                inputs = std::vector<const void*>()](const Operands& operands) mutable {
    inputs.assign(operands.inputs.begin(), operands.inputs.end());
    for (const Shifted& each : sized) {
      const void* indices = inputs[each.index_input];
      const int64_t at = each.index_position.offset();
      const int64_t index = each.index_dtype == DType::i32 ? static_cast<const std::int32_t*>(indices)[at]
                                                           : static_cast<const int64_t*>(indices)[at];
      if (index < 0 || index >= each.limit.offset()) throw index_out_of_range(source_);
      inputs.push_back(static_cast<const std::byte*>(inputs[each.input]) + index * each.stride_bytes.offset());
    }
    run({inputs, operands.output, operands.scratch});
  };
  return launch;
}

}  // namespace ingot::cpu
