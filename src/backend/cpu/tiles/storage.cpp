#include <algorithm>

#include "backend/cpu/tiles/program.hpp"

namespace ingot::cpu {
namespace {

using Kind = TileOp::Kind;

size_t elements_along(Span span, const std::vector<TileAxis>& axes) {
  size_t elements = 1;
  for (const TileAxis& axis : axes) elements *= (axis.span & span) != 0 ? axis.step : 1;
  return elements;
}

/// An op that depends on nothing never runs.
void disable_unused(std::vector<TileOp>& ops) {
  std::vector<bool> is_used(ops.size());
  for (Register current = ops.size(); current-- > 0;) {
    TileOp& op = ops[current];
    const bool has_effect =
        op.kind == Kind::store || op.kind == Kind::fold || op.kind == Kind::lookup || op.kind == Kind::watch;
    if (!has_effect && !is_used[current]) op = {.kind = Kind::literal, .dtype = op.dtype, .depends_on = 0};
    for (const Register operand : op.operands) is_used[operand] = true;
  }
}

}  // namespace

void assign_storage(TileProgram& program) {
  std::vector<TileOp>& ops = program.ops;
  disable_unused(ops);
  std::vector<Register> last_user(ops.size());
  // An operand keeps its storage if some user may run again without it.
  std::vector<bool> is_kept(ops.size());
  for (const TilePhase& phase : program.phases) {
    for (Register user = phase.first; user < phase.end; ++user) {
      for (const Register operand : ops[user].operands) {
        last_user[operand] = user;
        if (operand < phase.first || ops[operand].depends_on != ops[user].depends_on) is_kept[operand] = true;
      }
    }
  }

  for (const TilePhase& phase : program.phases) {
    for (Register current = phase.first; current < phase.end; ++current) {
      TileOp& op = ops[current];
      if (op.kind == Kind::store && !is_kept[op.operands[0]]) ops[op.operands[0]].stored_by = current;
      if (op.kind == Kind::store || op.kind == Kind::fold || op.kind == Kind::literal) continue;
      // Working in place keeps a long chain within the first-level cache.
      const auto spent = std::ranges::find_if(op.operands, [&](Register operand) {
        return op.kind == Kind::apply && last_user[operand] == current && !is_kept[operand] &&
               ops[operand].kind != Kind::literal && ops[operand].dtype == op.dtype;
      });
      if (spent != op.operands.end()) {
        op.storage = ops[*spent].storage;
        continue;
      }
      const size_t elements = elements_along(op.span, program.axes) * elements_along(op.span, phase.axes);
      op.storage = program.storage_bytes;
      program.storage_bytes += whole_cache_lines(elements * op.element_bytes);
    }
  }
}

}  // namespace ingot::cpu
