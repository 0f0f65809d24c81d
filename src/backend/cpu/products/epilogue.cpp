#include "backend/cpu/products/epilogue.hpp"

#include "loop/lower.hpp"
#include "passes/fuse.hpp"

namespace ingot::cpu {
namespace {

/// The loop that loads the product from one more input.
CompiledLoop with_stored_product(loop::Loop epilogue, const Step& step, StepFormat format, DType sums) {
  for (loop::Instruction& instruction : epilogue.code) {
    if (instruction.kind != loop::Instruction::Kind::product) continue;
    instruction.kind = loop::Instruction::Kind::load;
    instruction.buffer = format.inputs.size();
    instruction.position = epilogue.phases.front().store->position;
  }
  format.inputs.push_back(sums);
  return {std::move(epilogue), std::move(format), step.source};
}

Type type_of_sums(const Step& step) {
  const Value result = anchor_of(*step.body)->result();
  return {result.dtype() == DType::u8 || result.dtype() == DType::i8 ? DType::i32 : result.dtype(), result.shape()};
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

/// Whether `finisher_for` succeeds at all sizes.
bool is_always_a_matrix(const RowLoop& loop) {
  return std::ranges::all_of(loop.accesses, [&](const Access& access) {
    if (access.of == Access::Of::product) return true;
    std::optional<Dim> next;
    for (size_t axis = loop.extents.size() - 1; axis-- > 0;) {
      if (loop.extents[axis] == 1) continue;
      if (next && *next != access.strides[axis]) return false;
      next = access.strides[axis] * loop.extents[axis];
    }
    return access.column_step == access.assumed_step || loop.extents.back() == 1;
  });
}

std::optional<Finisher> finisher_for(const RowLoop& loop, const Bindings& bindings) {
  const Ints extents = evaluate(loop.extents, bindings);
  if (extents.back() > 1 && !all_hold(loop.accesses, bindings)) return std::nullopt;
  std::vector<Finisher::Source> sources;
  for (const Access& access : loop.accesses) {
    Finisher::Source& source = sources.emplace_back(Finisher::Source{access.of, access.input, 0, 0, 0});
    if (access.of == Access::Of::product) continue;
    const Ints strides = evaluate(access.strides, bindings);
    const std::optional<int64_t> step = row_step(extents, strides);
    if (!step) return std::nullopt;
    source = {access.of, access.input, access.offset.evaluate(bindings), *step, strides.back()};
  }
  return Finisher(loop, std::move(sources));
}

RowLoop word_copier() {
  Formula copy;
  copy.write(copy.read({DType::i32, true, true}), DType::i32);
  return {copy, *RowKernel::generate(copy), {}, {}};
}

}  // namespace

Epilogue::Epilogue(const Step& step, const StepFormat& format, const std::function<bool(const Formula&)>& can_fuse)
    : sums_(type_of_sums(step)),
      input_count_(step.inputs.size()),
      works_in_place_(format.output == sums_.dtype),
      is_empty_(works_in_place_ && step.body->outputs.front().node == anchor_of(*step.body)) {
  loop::Loop epilogue = loop::lower_epilogue(*step.body);
  if (can_fuse) {
    loop::Loop plain = epilogue;
    StepFormat with_lookups = format;
    lookups_.emplace(plain, with_lookups, step.source);
    fused_ = row_loop(plain, with_lookups);
  }
  if (fused_ && !can_fuse(fused_->formula)) fused_.reset();
  if (fused_ && is_always_a_matrix(*fused_)) return;
  if (can_fuse) copy_ = word_copier();
  separate_ = with_stored_product(std::move(epilogue), step, format, sums_.dtype);
}

std::vector<const Formula*> Epilogue::formulas() const {
  std::vector<const Formula*> all;
  if (fused_) all.push_back(&fused_->formula);
  if (copy_) all.push_back(&copy_->formula);
  return all;
}

Launch Epilogue::plan(const Bindings& bindings, const std::function<Launch(const Finisher&)>& plan_anchor) const {
  if (const std::optional<Finisher> fused = fused_ ? finisher_for(*fused_, bindings) : std::nullopt) {
    return lookups_->around(plan_anchor(*fused), bindings);
  }
  const int64_t row_bytes = 4 * sums_.shape.back().evaluate(bindings);
  return after(plan_anchor({*copy_, {{Access::Of::product, 0, 0, 0, 0}, {Access::Of::output, 0, 0, row_bytes, 4}}}),
               bindings);
}

Launch Epilogue::after(Launch anchor, const Bindings& bindings) const {
  if (is_empty_) return anchor;
  Launch epilogue = separate_->plan(bindings);
  const size_t sums_bytes =
      works_in_place_ ? 0 : whole_cache_lines(size_of(sums_.dtype) * element_count(evaluate(sums_.shape, bindings)));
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
