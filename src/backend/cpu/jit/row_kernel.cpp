#include "backend/cpu/jit/row_kernel.hpp"

#include "backend/cpu/jit/fold_assembler.hpp"

namespace ingot::cpu {
namespace {

/// Takes the columns in sections, widest first, each with its own loop over the rows: narrow rows cost one jump each.
class RowAssembler : public FormulaAssembler {
 public:
  explicit RowAssembler(const Formula& formula) : FormulaAssembler(formula) {}

  Code write(int widest) {
    begin();
    xor_(column, column);
    whole_groups(widest);
    for (int count = widest / 2; count > 0; count /= 2) one_group(count);
    last_lanes();
    return end();
  }

 private:
  /// The number of rows is on the stack while a section counts them down.
  template <class Body>
  void for_each_row(const Body& body) {
    load_pointers(streams_);
    push(rows_);
    Xbyak::Label next_row = L();
    body();
    advance_pointers(streams_);
    dec(rows_);
    jnz(next_row);
    pop(rows_);
  }

  void whole_groups(int count) {
    Xbyak::Label done;
    mov(spare_, columns_);
    and_(spare_, -count * lanes);
    jz(done);
    for_each_row([&] {
      xor_(column, column);
      Xbyak::Label next_group = L();
      compute(count);
      add(column, count * lanes);
      cmp(column, spare_);
      jb(next_group);
    });
    L(done);
  }

  void one_group(int count) {
    Xbyak::Label done;
    test(columns_, count * lanes);
    jz(done);
    for_each_row([&] { compute(count); });
    add(column, count * lanes);
    L(done);
  }

  void last_lanes() {
    Xbyak::Label done;
    and_(columns_, lanes - 1);
    jz(done);
    const Part part{columns_, mask()};
    prepare(part, spare_);
    for_each_row([&] { compute(1, &part); });
    L(done);
  }

  const Xbyak::Reg64 streams_ = rdi;
  const Xbyak::Reg64 rows_ = rdx;
  const Xbyak::Reg64 columns_ = rcx;
  const Xbyak::Reg64 spare_ = r11;
};

}  // namespace

std::optional<RowKernel> RowKernel::generate(const Formula& formula) {
  if (!processor().runs_generated_code() || formula.streams.size() > max_streams) return std::nullopt;
  RowKernel kernel;
  const auto assemble = [](auto&& assembler) {
    const int widest = assembler.most_vectors();
    return widest == 0 ? Code() : assembler.write(widest);
  };
  kernel.code_ = Code::shared("rows " + formula.description(), [&] {
    return formula.fold ? assemble(FoldAssembler(formula)) : assemble(RowAssembler(formula));
  });
  if (!kernel.code_) return std::nullopt;
  for (const Formula::Line& line : formula.lines) {
    if (line.op == Formula::Op::constant) kernel.constants_.push_back(line.number);
  }
  const size_t half_cycles = formula.lines.size() / 2 + 4 * formula.streams.size();
  kernel.cycles_per_element_ = static_cast<double>(half_cycles) / (2 * processor().lanes());
  return kernel;
}

}  // namespace ingot::cpu
