#pragma once

#include "backend/cpu/jit/formula.hpp"
#include "loop/loop.hpp"

namespace ingot::cpu {

/// Turns a loop's instructions into a Formula, one by one. Each step returns false if a Formula cannot do it.
class ScalarCode {
 public:
  explicit ScalarCode(const std::vector<loop::Instruction>& code) : code_(&code), values_(code.size()) {}

  /// Takes the value of instruction `id` from a new stream.
  bool read(loop::Id id, Stream stream);
  bool compute(loop::Id id);
  Formula stored(loop::Id id, DType dtype, bool reports_overflow) &&;

 private:
  using Id = Formula::Id;

  std::optional<Id> float_function(const loop::Instruction& in);
  std::optional<Id> integer_function(const loop::Instruction& in);
  bool is_only_added_to_one(const loop::Instruction& in) const;
  Id sum(const loop::Instruction& in);
  Id extreme(Formula::Op op, Id a, Id b);
  Id select(Id condition, Id passed, Id failed);
  Id truth(Formula::Test test, Id a, Id b) { return f_.choose(test, a, b, f_.bits(1), f_.bits(0)); }
  /// The operand of a cast as the type that it is rounded to, but not yet cut to that type's bits.
  Id converted(const loop::Instruction& cast);
  Id to_integer(Id x, DType dtype);
  Id cut(Id x, DType dtype);
  std::optional<float> constant(Id x) const;
  bool has_upper_limit(Id x) const;
  std::optional<Id> without_rounding(Id x);

  const std::vector<loop::Instruction>* code_;
  std::vector<Id> values_;
  Formula f_;
};

}  // namespace ingot::cpu
