#include "backend/cpu/tiles/emitter.hpp"

namespace ingot::cpu {
namespace {

using Kind = TileOp::Kind;

Tensor truth(bool value) { return Tensor::of<bool>({}, {value}); }

}  // namespace

Emitter::Emitter(TileProgram& program, std::span<const loop::Axis> axes) : program_(&program) {
  for (size_t i = 0; i < axes.size(); ++i) loop_axes_.emplace(axes[i].variable.text(), program.axes[i]);
}

void Emitter::begin_phase(std::span<const loop::Axis> axes, std::vector<TileAxis> tile_axes) {
  axes_ = loop_axes_;
  for (size_t i = 0; i < axes.size(); ++i) axes_.emplace(axes[i].variable.text(), tile_axes[i]);
  program_->phases.push_back({std::move(tile_axes), program_->ops.size(), program_->ops.size()});
  indices_.clear();
  spreads_.clear();
}

Register Emitter::emit(TileOp op) {
  const auto inherit = [&](Register source) {
    op.span |= program_->ops[source].span;
    op.depends_on |= program_->ops[source].depends_on;
  };
  const auto follow = [&](const Affine& affine) {
    op.span |= (affine.strides.row != 0 ? along_rows : 0) | (affine.strides.lane != 0 ? along_lanes : 0);
    for (const Affine::Term& term : affine.terms) op.depends_on |= Variables{1} << term.variable;
  };
  // Listing these among the operands shows every use of a value in one place.
  if (op.mask) op.operands.push_back(*op.mask);
  if (op.offsets) op.operands.push_back(*op.offsets);
  for (const Register operand : op.operands) inherit(operand);
  for (const Affine& guard : op.guards) follow(guard);
  follow(op.position);
  op.element_bytes = size_of(op.dtype);
  op.copy = copy_function(op.element_bytes);
  op.gather = gather_function(op.element_bytes);
  program_->ops.push_back(std::move(op));
  return program_->phases.back().end++;
}

void Emitter::cover_tile(TileOp& op) const {
  for (const auto& [name, axis] : axes_) {
    op.span |= axis.span;
    op.depends_on |= Variables{1} << axis.variable;
  }
}

Register Emitter::literal(Tensor value) {
  const DType dtype = value.dtype();
  return emit({.kind = Kind::literal, .dtype = dtype, .literal = std::move(value)});
}

Register Emitter::spread(Register value, Span span) {
  if (program_->ops[value].span == span) return value;
  const auto [entry, is_new] = spreads_.try_emplace({value, span});
  if (is_new) entry->second = emit({Kind::spread, program_->ops[value].dtype, {value}, span});
  return entry->second;
}

std::vector<Register> Emitter::aligned(std::vector<Register> operands) {
  Span span = 0;
  for (const Register operand : operands) span |= program_->ops[operand].span;
  for (Register& operand : operands) operand = spread(operand, span);
  return operands;
}

Register Emitter::apply(Fn fn, std::vector<Register> operands) {
  const DType dtype = program_->ops[operands.back()].dtype;
  return emit({.kind = Kind::apply,
               .dtype = info_of(fn).is_predicate ? DType::boolean : dtype,
               .operands = aligned(std::move(operands)),
               .function = array_function(fn, dtype)});
}

Register Emitter::cast(Register value, DType to) {
  const DType from = program_->ops[value].dtype;
  if (from == to) return value;
  return emit({.kind = Kind::apply, .dtype = to, .operands = {value}, .function = convert_function(from, to)});
}

std::optional<Register> Emitter::gathered_rows(Register value) {
  TileOp op = program_->ops[value];
  if (op.kind != Kind::load || !op.offsets || op.mask || !op.guards.empty() || op.position.strides.lane != 1 ||
      (program_->ops[*op.offsets].span & along_lanes) != 0)
    return std::nullopt;
  op.position.strides.lane = 0;
  return emit({.kind = Kind::rows,
               .dtype = DType::i64,
               .position = op.position,
               .buffer = op.buffer,
               .fill = op.fill,
               .offsets = op.offsets});
}

std::optional<Register> Emitter::formula(const TileFormula& formula, DType dtype, std::span<const Register> registers) {
  TileOp op{.kind = Kind::formula, .dtype = dtype, .kernel = &formula.kernel};
  for (const auto& [id, varies_along_lanes] : formula.operands) {
    const Span span = program_->ops[registers[id]].span;
    if ((span & along_lanes) != 0 && !varies_along_lanes) return std::nullopt;
    op.span |= span;
  }
  for (const auto& [id, varies_along_lanes] : formula.operands) {
    const Span span = program_->ops[registers[id]].span;
    const std::optional<Register> rows = gathered_rows(registers[id]);
    op.operands.push_back(rows ? *rows
                               : spread(registers[id], varies_along_lanes ? span | (op.span & along_lanes) : span));
  }
  return emit(std::move(op));
}

Register Emitter::atom_value(const AtomPtr& atom) {
  if (atom->kind == Atom::Kind::symbol) return axes_.contains(atom->text) ? index(Dim(atom)) : lookups_.at(atom->text);
  if (const auto found = indices_.find(atom->text); found != indices_.end()) return found->second;
  const Register left = index(atom->left);
  const Register right = index(atom->right);
  if (atom->kind == Atom::Kind::broadcast) {
    return indices_[atom->text] = apply(Fn::select, {apply(Fn::equal, {left, number(1)}), right, left});
  }
  const Fn fn = atom->kind == Atom::Kind::floordiv ? Fn::floor_div : atom->kind == Atom::Kind::min ? Fn::min : Fn::max;
  return indices_[atom->text] = apply(fn, {left, right});
}

Emitter::Parts Emitter::split(const Dim& index) {
  Parts parts{{index.offset()}, {}};
  for (const Term& term : index.terms()) {
    if (const auto found = axes_.find(term.factors.front()->text); found != axes_.end() && term.factors.size() == 1) {
      const TileAxis& axis = found->second;
      parts.affine.terms.push_back({axis.variable, term.coefficient});
      if (axis.span == along_rows) parts.affine.strides.row = term.coefficient;
      if (axis.span == along_lanes) parts.affine.strides.lane = term.coefficient;
      continue;
    }
    Register product = atom_value(term.factors.front());
    for (size_t i = 1; i < term.factors.size(); ++i) product = apply(Fn::mul, {product, atom_value(term.factors[i])});
    if (term.coefficient != 1) product = apply(Fn::mul, {product, number(term.coefficient)});
    parts.rest = parts.rest ? apply(Fn::add, {*parts.rest, product}) : product;
  }
  return parts;
}

Register Emitter::index(const Dim& value) {
  if (value.is_constant()) return number(value.value());
  const std::string text = value.text();
  if (const auto found = indices_.find(text); found != indices_.end()) return found->second;
  const auto [affine, rest] = split(value);
  if (rest && affine.terms.empty() && affine.offset == 0) return indices_[text] = *rest;
  const Register ramp = emit({.kind = Kind::ramp, .dtype = DType::i64, .position = affine});
  return indices_[text] = rest ? apply(Fn::add, {ramp, *rest}) : ramp;
}

Register Emitter::guarded_load(TileOp load, const Shape& guards) {
  for (const Dim& guard : guards) {
    const auto [affine, rest] = split(guard);
    if (!rest && (affine.strides.row == 0 || affine.strides.lane == 0)) {
      load.guards.push_back(affine);
      continue;
    }
    const Register holds = apply(Fn::less_equal, {number(0), index(guard)});
    load.mask = load.mask ? apply(Fn::min, {*load.mask, holds}) : holds;
  }
  return emit(std::move(load));
}

Register Emitter::inside(const Shape& guards) {
  return guarded_load({.kind = Kind::load, .dtype = DType::boolean, .literal = truth(true), .fill = truth(false)},
                      guards);
}

Register Emitter::load(size_t buffer, const Dim& position, const Shape& guards, const Tensor& fill) {
  const auto [affine, rest] = split(position);
  return guarded_load(
      {.kind = Kind::load, .dtype = fill.dtype(), .position = affine, .buffer = buffer, .fill = fill, .offsets = rest},
      guards);
}

Register Emitter::lookup(Register value, const Dim& variable, int64_t limit, const Shape& guards) {
  std::vector<Register> operands = aligned({cast(value, DType::i64), inside(guards)});
  return lookups_[variable.text()] =
             emit({.kind = Kind::lookup, .dtype = DType::i64, .operands = std::move(operands), .limit = limit});
}

Register Emitter::fresh_copy(Register value) {
  TileOp copy{Kind::spread, program_->ops[value].dtype, {value}};
  cover_tile(copy);
  return emit(std::move(copy));
}

void Emitter::fold(Fn fn, const Tensor& identity, Register value, Register totals) {
  const DType dtype = program_->ops[value].dtype;
  TileOp op{.kind = Kind::fold, .dtype = dtype, .fold = fold_function(fn, dtype)};
  cover_tile(op);
  // Rows that are contiguous in an input need no copy, and padding that changes no total need not be read.
  const TileOp& source = program_->ops[value];
  if (source.buffer && source.operands.empty() && source.span == op.span && source.position.strides.lane == 1 &&
      (source.guards.empty() || source.fill.bytes() == identity.bytes())) {
    op.operands = {totals};
    op.buffer = source.buffer;
    op.position = source.position;
    op.guards = source.guards;
  } else {
    op.operands = {totals, spread(value, op.span)};
  }
  emit(std::move(op));
}

void Emitter::watch_half_range(Register value) {
  emit({.kind = Kind::watch, .dtype = DType::boolean, .operands = {value}, .function = half_range_function()});
}

void Emitter::store(Register value, const Dim& position) {
  const auto [affine, rest] = split(position);
  require(!rest, "the position {} of a store is not affine", position);
  TileOp op{.kind = Kind::store, .dtype = program_->ops[value].dtype, .position = affine};
  cover_tile(op);
  op.operands = {spread(value, op.span)};
  emit(std::move(op));
}

}  // namespace ingot::cpu
