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
    for (size_t i = 0; i < stream_count(); ++i) mov(pointer(i), ptr[streams_ + i * sizeof(Rows)]);
    push(rows_);
    Xbyak::Label next_row = L();
    body();
    for (size_t i = 0; i < stream_count(); ++i)
      add(pointer(i), ptr[streams_ + i * sizeof(Rows) + offsetof(Rows, step)]);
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

/// All but the values of the constants.
std::string description_of(const Formula& formula) {
  std::vector<size_t> numbers = {formula.lines.size(), formula.result, formula.alarm.value_or(-1),
                                 formula.fold ? 1 + static_cast<size_t>(*formula.fold) : 0};
  for (const Formula::Line& line : formula.lines) {
    numbers.insert(numbers.end(), {static_cast<size_t>(line.op), line.op == Formula::Op::constant ? 0 : line.number});
    numbers.insert(numbers.end(), line.operands.begin(), line.operands.end());
  }
  for (const Stream& stream : formula.streams) {
    numbers.push_back(2 * static_cast<size_t>(stream.dtype) + (stream.varies_along_row ? 1 : 0));
  }
  return std::string("rows ").append(reinterpret_cast<const char*>(numbers.data()), numbers.size() * sizeof(size_t));
}

}  // namespace

std::optional<RowKernel> RowKernel::generate(const Formula& formula) {
  if (!processor().runs_generated_code() || formula.streams.size() > max_streams) return std::nullopt;
  RowKernel kernel;
  const auto assemble = [](auto&& assembler) {
    const int widest = assembler.most_vectors();
    return widest == 0 ? Code() : assembler.write(widest);
  };
  kernel.code_ = Code::shared(description_of(formula), [&] {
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
