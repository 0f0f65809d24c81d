#pragma once

#include "backend/cpu/jit/assembler.hpp"
#include "backend/cpu/jit/formula.hpp"

namespace ingot::cpu {

/// Writes a formula's instructions for a few adjacent vectors at once, interleaved so that their latencies overlap.
/// They expect the address of the formula's constants, in order, in rsi.
class FormulaAssembler : public Assembler {
 public:
  /// An empty formula has no instructions. The first `sums` registers hold the product, if it is not in memory.
  explicit FormulaAssembler(const Formula& formula, int sums = 0);

  /// How many vectors fit in the registers together: 4, 2, 1 or none.
  int most_vectors() const;

 protected:
  void begin();
  /// Computes `count` vectors, from element `column` after each stream's pointer.
  void evaluate(int count, const Part* part = nullptr);
  Vector result(int count, int index) const { return value(formula_->result, count, index); }
  /// The same, and stores them.
  void compute(int count, const Part* part = nullptr);
  /// The same for one row of the product, in `count` registers from `first`. The last is `part`, if there is one.
  /// Those below `first` are spent, and serve as temporaries.
  void finish_row(int first, int count, const Part* part);
  /// Points at the row that the Rows at `streams` give, and at the one after the current.
  void load_pointers(const Place& streams);
  void advance_pointers(const Place& streams);
  /// Returns from the function whether the alarm was raised.
  Code end();

  size_t stream_count() const { return formula_->streams.size(); }
  bool has_pointer(size_t stream) const { return sums_ == 0 || !formula_->streams[stream].is_product; }
  Xbyak::Reg64 pointer(size_t stream) const;
  /// The vector registers from this one up are in use all through the function.
  int first_reserved() const { return (formula_->alarm ? alarms() : spare()).getIdx(); }
  Vector mask() const { return vector(processor().registers() - 1); }
  Vector spare() const { return vector(processor().registers() - (wide ? 1 : 2)); }
  /// For a formula that folds, a register for each of the vectors.
  Vector total(int index) const { return vector(free_registers() - 1 - index); }
  const Formula& formula() const { return *formula_; }

  const Xbyak::Reg64 column = rax;
  std::vector<Xbyak::Reg64> pointers = {r8, r9, r10, rbx, rbp, r12, r13, r14, r15};

 private:
  using Id = Formula::Id;

  void assign_slots();
  int free_registers() const;
  Place place_in(size_t stream, int index) const;
  /// The registers of a line's operands for vector `index`. The first vector loads the constants for all.
  std::vector<Vector> operands_of(const Formula::Line& line, int count, int index);
  void instruction(const Formula::Line& line, const Vector& to, const std::vector<Vector>& in);
  void multiply_add(const Vector& to, const Vector& a, const Vector& b, const Vector& c);
  void choose(Formula::Test test, const Vector& to, const std::vector<Vector>& in);
  void note_alarm(const Vector& value, const Part* part);

  Vector value(Id id, int count, int index) const {
    const int place = slots_[id] * count + index;
    return vector(place < spent_sums_ ? place : place - spent_sums_ + sums_);
  }
  Vector alarms() const { return vector(spare().getIdx() - 1); }

  const Formula* formula_;
  int sums_;
  // Within finish_row: how many sums are done with, and how many of those are in this row.
  int spent_sums_ = 0;
  int spent_in_row_ = 0;
  std::vector<bool> is_needed_;
  /// For a constant, its place among the constants. For any other line, which group of registers holds it.
  std::vector<int> slots_;
  int slot_count_ = 0;
  int most_constants_in_a_line_ = 0;
};

}  // namespace ingot::cpu
