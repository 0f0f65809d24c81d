#include "backend/cpu/tiles/formulas.hpp"

#include <algorithm>
#include <set>

#include "backend/cpu/jit/scalar_code.hpp"

namespace ingot::cpu {
namespace {

using Kind = loop::Instruction::Kind;

constexpr size_t least_ops = 3;

class FormulaMaker {
 public:
  FormulaMaker(const loop::Loop& loop, const loop::Phase& phase, loop::Id root) : loop_(&loop), root_(root) {
    for (const loop::Id id : phase.code) {
      const loop::Instruction& in = loop.code[id];
      // The interpreter makes one load of a choice between an element and padding.
      const bool pads =
          in.kind == Kind::apply && in.fn == Fn::select && loop.code[in.operands.front()].kind == Kind::inside;
      if (in.kind == Kind::cast || (in.kind == Kind::apply && !pads)) computed_.insert(id);
    }
  }

  /// With `lanes`, the operands that do not depend on that variable are read once for each row.
  std::optional<TileFormula> make(const std::optional<Dim>& lanes) {
    while (computed_.contains(root_)) {
      ScalarCode code(loop_->code);
      std::vector<TileFormula::Operand> operands;
      const std::set<loop::Id> ids = needed();
      const auto refused = std::ranges::find_if_not(ids, [&](loop::Id id) {
        if (computed_.contains(id) || loop_->code[id].kind == Kind::literal) return code.compute(id);
        operands.push_back({id, !lanes || loop::varies_with(*loop_, id, *lanes)});
        return code.read(id, {loop_->code[id].dtype, operands.back().varies_along_lanes});
      });
      if (refused != ids.end()) {
        leave_to_interpreter(*refused);
        continue;
      }
      if (std::cmp_less(std::ranges::count_if(ids, [&](loop::Id id) { return computed_.contains(id); }), least_ops))
        break;
      const std::optional<RowKernel> kernel =
          RowKernel::generate(std::move(code).stored(root_, loop_->code[root_].dtype, false));
      if (!kernel) break;
      return TileFormula{std::move(operands), *kernel};
    }
    return std::nullopt;
  }

 private:
  std::set<loop::Id> needed() const {
    std::set<loop::Id> ids = {root_};
    for (loop::Id id = root_; id > 0; --id) {
      if (ids.contains(id) && computed_.contains(id))
        ids.insert(loop_->code[id].operands.begin(), loop_->code[id].operands.end());
    }
    return ids;
  }

  /// If it cannot even be read, its users go instead.
  void leave_to_interpreter(loop::Id refused) {
    if (computed_.erase(refused) > 0) return;
    std::erase_if(computed_, [&](loop::Id id) { return std::ranges::count(loop_->code[id].operands, refused) > 0; });
  }

  const loop::Loop* loop_;
  loop::Id root_;
  std::set<loop::Id> computed_;
};

}  // namespace

TileFormulas tile_formulas(const loop::Loop& loop) {
  TileFormulas formulas;
  const auto add = [&](const loop::Phase& phase, loop::Id root) {
    FormulaMaker maker(loop, phase, root);
    std::optional<TileFormula> made =
        maker.make(loop.axes.empty() ? std::nullopt : std::optional(loop.axes.back().variable));
    if (!made) return;
    const bool suits_any_tiling = std::ranges::all_of(made->operands, &TileFormula::Operand::varies_along_lanes);
    formulas.emplace(root, std::move(*made));
    made = suits_any_tiling ? std::nullopt : maker.make(std::nullopt);
    if (made) formulas.emplace(root, std::move(*made));
  };
  for (const loop::Phase& phase : loop.phases) {
    for (const loop::Id id : phase.code) {
      if (loop.code[id].kind == Kind::reduce) add(phase, loop.code[id].operands.front());
    }
    if (phase.store) add(phase, phase.store->value);
  }
  return formulas;
}

}  // namespace ingot::cpu
