#include "backend/cpu/products/epilogue.hpp"

#include "loop/lower.hpp"
#include "passes/fuse.hpp"

namespace ingot::cpu {
namespace {

/// The loop that loads the product from one more input.
Loops with_stored_product(const Step& step, StepFormat format, DType sums) {
  loop::Loop epilogue = loop::lower_epilogue(*step.body);
  for (loop::Instruction& instruction : epilogue.code) {
    if (instruction.kind != loop::Instruction::Kind::product) continue;
    instruction.kind = loop::Instruction::Kind::load;
    instruction.buffer = format.inputs.size();
    instruction.position = epilogue.phases.front().store->position;
  }
  format.inputs.push_back(sums);
  return {{std::move(epilogue)}, std::move(format), step.source};
}

Type type_of_sums(const Step& step) {
  const Value result = anchor_of(*step.body)->result();
  return {is_float(result.dtype()) ? DType::f32 : DType::i32, result.shape()};
}

/// The one step that walks all axes but the last, if there is one.
std::optional<int64_t> row_step(const Ints& extents, const Ints& strides) {
  std::optional<int64_t> step;
  int64_t rows = 1;
  for (size_t axis = extents.size() - 1; axis-- > 0; rows *= extents[axis]) {
    if (extents[axis] == 1) continue;
    if (!step) step = strides[axis];
    if (strides[axis] != *step * rows) return std::nullopt;
  }
  return step.value_or(0);
}

std::optional<Finisher> finisher_for(const RowLoop& loop, const Bindings& bindings) {
  const Ints extents = evaluate(loop.extents, bindings);
  std::vector<Finisher::Source> sources;
  for (const Access& access : loop.accesses) {
    Finisher::Source& source = sources.emplace_back(Finisher::Source{access.of, access.input, 0, 0, 0});
    if (access.of == Access::Of::product) continue;
    const Ints strides = evaluate(access.strides, bindings);
    const std::optional<int64_t> step = row_step(extents, strides);
    if (!step) return std::nullopt;
    source = {access.of, access.input, access.offset.evaluate(bindings), *step, strides.back()};
  }
  return Finisher(loop.kernel, std::move(sources));
}

std::optional<RowKernel> word_copier() {
  Formula copy;
  copy.write(copy.read({DType::i32}), DType::i32);
  return RowKernel::generate(copy);
}

}  // namespace

Epilogue::Epilogue(const Step& step, const StepFormat& format)
    : sums_(type_of_sums(step)),
      input_count_(step.inputs.size()),
      works_in_place_(format.output == sums_.dtype),
      copy_(word_copier()),
      separate_(with_stored_product(step, format, sums_.dtype)) {
  loop::Loop epilogue = loop::lower_epilogue(*step.body);
  for (loop::Instruction& instruction : epilogue.code) {
    if (instruction.kind == loop::Instruction::Kind::product) instruction.dtype = sums_.dtype;
  }
  fused_ = row_loop(epilogue, format);
}

Launch Epilogue::plan(const Bindings& bindings, const std::function<Launch(const Finisher&)>& plan_anchor) const {
  if (const std::optional<Finisher> fused = fused_ ? finisher_for(*fused_, bindings) : std::nullopt) {
    return plan_anchor(*fused);
  }
  const int64_t row_bytes = 4 * sums_.shape.back().evaluate(bindings);
  return after(plan_anchor({*copy_, {{Access::Of::product, 0, 0, 0, 0}, {Access::Of::output, 0, 0, row_bytes, 4}}}),
               bindings);
}

Launch Epilogue::after(Launch anchor, const Bindings& bindings) const {
  Launch epilogue = separate_.plan(bindings);
  const size_t sums_bytes = works_in_place_ ? 0 : whole_cache_lines(4 * element_count(evaluate(sums_.shape, bindings)));
  return {anchor.tactic + " + loop", sums_bytes + std::max(anchor.scratch_bytes, epilogue.scratch_bytes),
          [=, anchor = std::move(anchor.run), epilogue = std::move(epilogue.run),
           inputs = std::vector<const void*>(input_count_ + 1)](const Operands& operands) mutable {
            void* sums = sums_bytes == 0 ? operands.output : operands.scratch;
            std::ranges::copy(operands.inputs, inputs.begin());
            inputs.back() = sums;
            anchor({operands.inputs, sums, operands.scratch + sums_bytes});
            epilogue({inputs, operands.output, operands.scratch + sums_bytes});
          }};
}

}  // namespace ingot::cpu
