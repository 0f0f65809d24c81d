#include "backend/cpu/jit/formula_assembler.hpp"

#include <algorithm>

#include "backend/cpu/jit/row_kernel.hpp"

namespace ingot::cpu {

using Op = Formula::Op;
using Test = Formula::Test;

FormulaAssembler::FormulaAssembler(const Formula& formula, int sums)
    : formula_(&formula), sums_(sums), is_needed_(formula.lines.size()), slots_(formula.lines.size()) {
  if (!formula.lines.empty()) assign_slots();
}

void FormulaAssembler::assign_slots() {
  const std::vector<Formula::Line>& lines = formula_->lines;
  std::vector<Id> last_use(lines.size());
  for (const Id kept : {formula_->result, formula_->alarm.value_or(formula_->result)}) {
    is_needed_[kept] = true;
    last_use[kept] = lines.size();
  }
  for (Id id = lines.size(); id-- > 0;) {
    if (!is_needed_[id]) continue;
    for (const Id operand : lines[id].operands) {
      is_needed_[operand] = true;
      last_use[operand] = std::max(last_use[operand], id);
    }
  }

  const auto is_constant = [&](Id id) { return lines[id].op == Op::constant; };
  std::vector<Id> taken_until;
  int constant_count = 0;
  for (Id id = 0; id < lines.size(); ++id) {
    if (is_constant(id)) slots_[id] = constant_count++;
    if (!is_needed_[id] || is_constant(id)) continue;
    const auto constants = static_cast<int>(std::ranges::count_if(lines[id].operands, is_constant));
    most_constants_in_a_line_ = std::max(most_constants_in_a_line_, constants);
    // An operand's registers come first, since a multiply-add works in place.
    auto slot = std::ranges::find(taken_until, id);
    if (slot == taken_until.end()) slot = std::ranges::find_if(taken_until, [&](Id until) { return until < id; });
    if (slot == taken_until.end()) slot = taken_until.insert(slot, 0);
    *slot = last_use[id];
    slots_[id] = static_cast<int>(slot - taken_until.begin());
  }
  slot_count_ = static_cast<int>(taken_until.size());
}

int FormulaAssembler::free_registers() const { return first_reserved() - most_constants_in_a_line_; }

int FormulaAssembler::most_vectors() const {
  if (formula_->lines[formula_->result].op == Op::constant) return 0;
  const int fitting = std::max(free_registers() - sums_ + spent_sums_, 0) / (slot_count_ + (formula_->fold ? 1 : 0));
  return static_cast<int>(std::bit_floor(static_cast<unsigned>(std::min(4, fitting))));
}

Xbyak::Reg64 FormulaAssembler::pointer(size_t stream) const {
  size_t place = 0;
  for (size_t i = 0; i < stream; ++i) place += has_pointer(i) ? 1 : 0;
  return pointers.at(place);
}

Assembler::Place FormulaAssembler::place_in(size_t stream, int index) const {
  const auto bytes = static_cast<int>(size_of(formula_->streams[stream].dtype));
  return pointer(stream) + column * bytes + (spent_in_row_ + index) * lanes * bytes;
}

void FormulaAssembler::begin() {
  for (size_t i = 0; i < stream_count(); ++i) {
    if (has_pointer(i)) preserve(pointer(i));
  }
  if (formula_->alarm) clear(alarms());
}

Code FormulaAssembler::end() {
  xor_(eax, eax);
  if (!formula_->alarm) return finish();
  if (wide) {
    vptestmd(k2, alarms(), alarms());
    kortestw(k2, k2);
  } else {
    vptest(alarms(), alarms());
  }
  setnz(al);
  return finish();
}

std::vector<Assembler::Vector> FormulaAssembler::operands_of(const Formula::Line& line, int count, int index) {
  std::vector<Vector> registers;
  int next_for_constant = free_registers();
  for (const Id operand : line.operands) {
    const bool is_constant = formula_->lines[operand].op == Op::constant;
    registers.push_back(is_constant ? vector(next_for_constant++) : value(operand, count, index));
    if (is_constant && index == 0) vbroadcastss(registers.back(), ptr[rsi + 4 * slots_[operand]]);
  }
  return registers;
}

void FormulaAssembler::evaluate(int count, const Part* part) {
  for (Id id = 0; id < formula_->lines.size(); ++id) {
    const Formula::Line& line = formula_->lines[id];
    if (!is_needed_[id] || line.op == Op::constant) continue;
    for (int i = 0; i < count; ++i) {
      if (line.op != Op::load) {
        instruction(line, value(id, count, i), operands_of(line, count, i));
      } else if (!has_pointer(line.number)) {
        vmovaps(value(id, count, i), vector(spent_sums_ + i));
      } else if (const Stream& stream = formula_->streams[line.number]; stream.varies_along_row) {
        load(value(id, count, i), place_in(line.number, i), stream.dtype, part);
      } else {
        load_repeated(value(id, count, i), pointer(line.number), stream.dtype);
      }
    }
  }
}

void FormulaAssembler::compute(int count, const Part* part) {
  evaluate(count, part);
  for (int i = 0; i < count; ++i) {
    if (formula_->alarm) note_alarm(value(*formula_->alarm, count, i), part);
    store(place_in(stream_count() - 1, i), result(count, i), formula_->streams.back().dtype, spare(), part);
  }
}

void FormulaAssembler::finish_row(int first, int count, const Part* part) {
  const int whole = part ? count - 1 : count;
  for (spent_in_row_ = 0; spent_in_row_ < count;) {
    spent_sums_ = first + spent_in_row_;
    const int group = std::clamp(whole - spent_in_row_, 1, most_vectors());
    compute(group, spent_in_row_ == whole ? part : nullptr);
    spent_in_row_ += group;
  }
  spent_sums_ = spent_in_row_ = 0;
}

void FormulaAssembler::load_pointers(const Place& streams) {
  for (size_t i = 0; i < stream_count(); ++i) {
    if (has_pointer(i)) mov(pointer(i), ptr[streams + i * sizeof(Rows)]);
  }
}

void FormulaAssembler::advance_pointers(const Place& streams) {
  for (size_t i = 0; i < stream_count(); ++i) {
    if (has_pointer(i)) add(pointer(i), ptr[streams + i * sizeof(Rows) + offsetof(Rows, step)]);
  }
}

void FormulaAssembler::note_alarm(const Vector& value, const Part* part) {
  if (part && wide) return vorps(alarms() | k1, alarms(), value);
  if (part) vandps(value, value, part->mask);
  vorps(alarms(), alarms(), value);
}

void FormulaAssembler::multiply_add(const Vector& to, const Vector& a, const Vector& b, const Vector& c) {
  if (to == a) return vfmadd213ps(to, b, c);
  if (to == b) return vfmadd213ps(to, a, c);
  if (to != c) vmovaps(to, c);
  vfmadd231ps(to, a, b);
}

void FormulaAssembler::choose(Test test, const Vector& to, const std::vector<Vector>& in) {
  const auto compare = [&](const auto& passed) {
    if (test == Test::int_equal) return vpcmpeqd(passed, in[0], in[1]);
    if (test == Test::int_less) return vpcmpgtd(passed, in[1], in[0]);
    vcmpps(passed, in[0], in[1], static_cast<std::uint8_t>(test));
  };
  wide ? compare(k2) : compare(spare());
  wide ? vblendmps(to | k2, in[3], in[2]) : vblendvps(to, in[3], in[2], spare());
}

void FormulaAssembler::instruction(const Formula::Line& line, const Vector& to, const std::vector<Vector>& in) {
  const Vector& a = in.front();
  const Vector& b = in.back();
  const auto number = static_cast<std::uint8_t>(line.number);
  switch (line.op) {
    case Op::add: return vaddps(to, a, b);
    case Op::sub: return vsubps(to, a, b);
    case Op::mul: return vmulps(to, a, b);
    case Op::div: return vdivps(to, a, b);
    case Op::sqrt: return vsqrtps(to, a);
    case Op::multiply_add: return multiply_add(to, a, in[1], in[2]);
    case Op::min: return vminps(to, a, b);
    case Op::max: return vmaxps(to, a, b);
    case Op::round: return wide ? vrndscaleps(to, a, number) : vroundps(to, a, number);
    case Op::scale: return vscalefps(to, a, b);
    case Op::through_half: vcvtps2ph(narrowed(to, 2), a, 0); return vcvtph2ps(to, narrowed(to, 2));
    case Op::bf16_bits: vcvtneps2bf16(narrowed(to, 2), a); return vpmovzxwd(to, narrowed(to, 2));
    case Op::to_float: return vcvtdq2ps(to, a);
    case Op::to_nearest_int: return vcvtps2dq(to, a);
    case Op::truncate: return vcvttps2dq(to, a);
    case Op::int_add: return vpaddd(to, a, b);
    case Op::int_sub: return vpsubd(to, a, b);
    case Op::int_mul: return vpmulld(to, a, b);
    case Op::int_min: return vpminsd(to, a, b);
    case Op::int_max: return vpmaxsd(to, a, b);
    case Op::bit_and: return vandps(to, a, b);
    case Op::bit_or: return vorps(to, a, b);
    case Op::bit_xor: return vxorps(to, a, b);
    case Op::shift_left: return vpslld(to, a, number);
    case Op::shift_right: return vpsrld(to, a, number);
    case Op::shift_right_signed: return vpsrad(to, a, number);
    case Op::choose: return choose(static_cast<Test>(number), to, in);
    case Op::constant:
    case Op::load: break;
  }
}

}  // namespace ingot::cpu
