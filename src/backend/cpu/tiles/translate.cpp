#include "backend/cpu/tiles/emitter.hpp"
#include "backend/cpu/tiles/tiling.hpp"

namespace ingot::cpu {
namespace {

using Kind = loop::Instruction::Kind;

/// select(inside(guards), load(guards), literal) is one load, which costs nothing extra away from the edges.
std::optional<Register> padded_load(Emitter& emitter, const loop::Loop& loop, const loop::Instruction& select,
                                    std::span<const DType> inputs) {
  const loop::Instruction& test = loop.code[select.operands[0]];
  const loop::Instruction& load = loop.code[select.operands[1]];
  const loop::Instruction& fill = loop.code[select.operands[2]];
  if (test.kind != Kind::inside || load.kind != Kind::load || fill.kind != Kind::literal) return std::nullopt;
  if (test.guards != load.guards || inputs[load.buffer] != load.dtype) return std::nullopt;
  return emitter.load(load.buffer, load.position, load.guards, fill.literal);
}

/// `registers` holds the earlier instructions, and for a reduction its totals.
Register translate_instruction(Emitter& emitter, const loop::Loop& loop, loop::Id id, std::span<const DType> inputs,
                               const std::vector<Register>& registers) {
  const loop::Instruction& in = loop.code[id];
  std::vector<Register> operands;
  for (const loop::Id operand : in.operands) operands.push_back(registers[operand]);
  switch (in.kind) {
    case Kind::literal: return emitter.literal(in.literal.cast(in.dtype));
    case Kind::index: return emitter.cast(emitter.index(in.position), in.dtype);
    case Kind::load:
      return emitter.cast(emitter.load(in.buffer, in.position, in.guards, Tensor(inputs[in.buffer], {})), in.dtype);
    case Kind::inside: return emitter.inside(in.guards);
    case Kind::apply: {
      const std::optional<Register> padded =
          in.fn == Fn::select ? padded_load(emitter, loop, in, inputs) : std::nullopt;
      return padded ? *padded : emitter.apply(in.fn, operands);
    }
    case Kind::cast: return emitter.cast(emitter.cast(operands[0], in.rounded_to), in.dtype);
    case Kind::lookup: return emitter.lookup(operands[0], in.variable, in.position.value(), in.guards);
    case Kind::reduce: emitter.fold(in.fn, in.literal, operands[0], registers[id]); return registers[id];
    case Kind::product: break;
  }
  fail("a loop reads a product that nothing has computed");
}

/// The ops that it replaces are left unused, and so never run.
std::optional<Register> as_formula(Emitter& emitter, const loop::Loop& loop, loop::Id id, const TileFormulas& formulas,
                                   std::span<const Register> registers) {
  for (auto [next, end] = formulas.equal_range(id); next != end; ++next) {
    if (const auto made = emitter.formula(next->second, loop.code[id].dtype, registers)) return made;
  }
  return std::nullopt;
}

}  // namespace

TileProgram translate(const loop::Loop& loop, const StepFormat& format, const TileFormulas& formulas) {
  const Tiling tiling = choose_tiling(loop);
  TileProgram program{.axes = tiling.axes, .ops = {}, .phases = {}, .threads = tiling.threads};
  Emitter emitter(program, loop.axes);
  std::vector<Register> registers(loop.code.size());
  for (size_t i = 0; i < loop.phases.size(); ++i) {
    const loop::Phase& phase = loop.phases[i];
    // Totals start in a phase before the one that folds into them, and are narrowed in one after it.
    const auto for_each_reduction = [&](auto make_register) {
      emitter.begin_phase({}, {});
      for (const loop::Id id : phase.code) {
        if (loop.code[id].kind == Kind::reduce) registers[id] = make_register(loop.code[id], registers[id]);
      }
    };
    for_each_reduction([&](const loop::Instruction& reduce, Register /*unset*/) {
      return emitter.fresh_copy(emitter.literal(reduce.literal.cast(total_dtype(reduce.fn, reduce.dtype))));
    });
    emitter.begin_phase(phase.axes, tiling.phase_axes[i]);
    for (const loop::Id id : phase.code) {
      const std::optional<Register> generated = as_formula(emitter, loop, id, formulas, registers);
      registers[id] = generated ? *generated : translate_instruction(emitter, loop, id, format.inputs, registers);
    }
    if (phase.store && format.reports_overflow) emitter.watch_half_range(registers[phase.store->value]);
    if (phase.store) emitter.store(emitter.cast(registers[phase.store->value], format.output), phase.store->position);
    for_each_reduction(
        [&](const loop::Instruction& reduce, Register totals) { return emitter.cast(totals, reduce.dtype); });
  }
  std::erase_if(program.phases, [](const TilePhase& phase) { return phase.first == phase.end; });
  assign_storage(program);
  return program;
}

}  // namespace ingot::cpu
