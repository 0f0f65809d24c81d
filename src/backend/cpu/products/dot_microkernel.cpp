// Tiles with too few columns to fill a vector. Their vectors run along the depth, and are summed across at the end.
#include <array>

#include "backend/cpu/jit/assembler.hpp"
#include "backend/cpu/products/microkernel.hpp"

namespace ingot::cpu {
namespace {

constexpr int most_rows = 8;

class DotAssembler : public Assembler {
 public:
  DotAssembler(int rows, int columns, int depth) : rows_(rows), columns_(columns), depth_(depth) {}

  Code write() {
    preserve(segment_);
    preserve(part_.count);
    for (int r = 0; r < rows_; ++r) preserve(row(r));
    for (int i = 0; i < 8 * groups(); ++i) clear(vector(i));
    mov(part_.count, field(offsetof(Tile, words)));
    and_(part_.count, lanes - 1);
    prepare(part_, at_);
    mov(at_, field(offsetof(Tile, row_offsets)));
    for (int r = 0; r < rows_; ++r) {
      mov(row(r), ptr[at_ + 8 * r]);
      add(row(r), field(offsetof(Tile, left)));
    }
    mov(right_, field(offsetof(Tile, right)));
    xor_(segment_, segment_);
    Xbyak::Label next = L();
    one_segment();
    inc(segment_);
    cmp(segment_, field(offsetof(Tile, segments)));
    jb(next);
    mov(at_, field(offsetof(Tile, sums)));
    for (int group = 0; group < groups(); ++group) store_eight(group);
    return finish();
  }

 private:
  Xbyak::Address field(size_t offset) const { return qword[rdi + offset]; }
  Xbyak::Reg64 row(int r) const { return std::array{r8, r9, r10, r11, rbx, rbp, r12, r13}.at(r); }
  int groups() const { return (rows_ * columns_ + 7) / 8; }
  Vector column(int c) const { return vector(lanes + c); }
  Vector element() const { return vector(processor().registers() - 1); }

  void one_segment() {
    Xbyak::Label rest;
    Xbyak::Label done;
    mov(at_, field(offsetof(Tile, segment_offsets)));
    mov(at_, ptr[at_ + segment_ * 8]);
    mov(vectors_left_, field(offsetof(Tile, words)));
    shr(vectors_left_, std::countr_zero(static_cast<unsigned>(lanes)));
    jz(rest);
    Xbyak::Label next = L();
    one_vector(nullptr);
    add(at_, vector_bytes);
    add(right_, vector_bytes);
    dec(vectors_left_);
    jnz(next);
    L(rest);
    test(part_.count, part_.count);
    jz(done);
    one_vector(&part_);
    lea(right_, ptr[right_ + part_.count * word_bytes]);
    L(done);
  }

  void one_vector(const Part* part) {
    for (int c = 0; c < columns_; ++c) load(column(c), right_ + c * depth_ * word_bytes, DType::f32, part);
    for (int r = 0; r < rows_; ++r) {
      load(element(), row(r) + at_, DType::f32, part);
      for (int c = 0; c < columns_; ++c) vfmadd231ps(vector(r * columns_ + c), element(), column(c));
    }
  }

  /// Sums each of eight vectors across its lanes.
  void store_eight(int group) {
    const auto half = [&](int i) { return Xbyak::Ymm(8 * group + i); };
    for (int i = 0; wide && i < 8; ++i) {
      const Xbyak::Ymm upper(element().getIdx());
      vextractf32x8(upper, Xbyak::Zmm(half(i).getIdx()), 1);
      vaddps(half(i), half(i), upper);
    }
    for (const int step : {1, 2}) {
      for (int i = 0; i < 8; i += 2 * step) vhaddps(half(i), half(i), half(i + step));
    }
    vperm2f128(half(1), half(0), half(4), 0x20);
    vperm2f128(half(0), half(0), half(4), 0x31);
    vaddps(half(0), half(0), half(1));
    vmovups(ptr[at_ + 32 * group], half(0));
  }

  int rows_;
  int columns_;
  int depth_;
  const Xbyak::Reg64 at_ = rax;
  const Xbyak::Reg64 right_ = rsi;
  const Xbyak::Reg64 vectors_left_ = rcx;
  const Xbyak::Reg64 segment_ = rdx;
  const Part part_{r14, vector(processor().registers() - 2)};
};

}  // namespace

Microkernels Microkernels::along_depth(int columns, int depth) {
  Microkernels kernels;
  for (int rows = 1; rows <= std::min(most_rows, processor().lanes() / columns); ++rows) {
    kernels.by_rows_.push_back(Code::shared(format("dot {} {} {}", rows, columns, depth),
                                            [&] { return DotAssembler(rows, columns, depth).write(); }));
  }
  return kernels;
}

}  // namespace ingot::cpu
