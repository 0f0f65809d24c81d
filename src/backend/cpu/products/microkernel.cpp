#include "backend/cpu/products/microkernel.hpp"

#include <array>
#include <map>
#include <mutex>

#include "backend/cpu/jit/formula_assembler.hpp"

namespace ingot::cpu {
namespace {

constexpr int unrolled_words = 4;

class TileAssembler : public FormulaAssembler {
 public:
  TileAssembler(Multiplier multiplier, int rows, int vectors, const Formula& epilogue)
      : FormulaAssembler(epilogue, rows * vectors), multiplier_(multiplier), rows_(rows), vectors_(vectors) {}

  Code write_one() {
    for (int r = 0; r < rows_; ++r) preserve(row(r));
    sum_tile();
    mov(at_, field(offsetof(Tile, sums)));
    for (int i = 0; i < rows_ * vectors_; ++i) vmovups(ptr[at_ + i * vector_bytes], vector(i));
    return finish();
  }

  Code write_finishing(int columns) {
    for (int r = 0; r < rows_; ++r) preserve(row(r));
    begin();
    const Part part{words_left_, mask()};
    mov(part.count, columns % lanes);
    prepare(part, at_);
    const Place streams = rdi + offsetof(FinishedTiles, streams);
    Xbyak::Label next_tile = L();
    sum_tile();
    mov(rsi, field(offsetof(FinishedTiles, constants)));
    xor_(column, column);
    load_pointers(streams);
    for (int r = 0; r < rows_; ++r) {
      finish_row(r * vectors_, vectors_, columns % lanes != 0 ? &part : nullptr);
      advance_pointers(streams);
    }
    for (size_t i = 0; i < stream_count(); ++i) {
      if (has_pointer(i)) mov(ptr[streams + i * sizeof(Rows)], pointer(i));
    }
    add(field(offsetof(Tile, row_offsets)), 8 * rows_);
    dec(field(offsetof(FinishedTiles, count)));
    jnz(next_tile);
    return end();
  }

 private:
  void sum_tile() {
    start_sums();
    mov(at_, field(offsetof(Tile, row_offsets)));
    mov(words_left_, field(offsetof(Tile, left)));
    for (int r = 0; r < rows_; ++r) {
      mov(row(r), ptr[at_ + 8 * r]);
      add(row(r), words_left_);
    }
    mov(right_, field(offsetof(Tile, right)));
    mov(ahead_, field(offsetof(Tile, ahead)));
    all_segments();
    mov(field(offsetof(Tile, ahead)), ahead_);
  }

  Xbyak::Address field(size_t offset) const { return qword[rdi + offset]; }
  Xbyak::Reg64 row(int r) const { return std::array{r8, r9, r10, r11, rbx, rbp, r12, r13, r14, r15}.at(r); }
  Vector sum(int r, int v) const { return vector(r * vectors_ + v); }
  Vector factor(int v) const { return vector(rows_ * vectors_ + v); }
  Vector temporary(int i) const { return factor(vectors_ + i); }

  void start_sums() {
    Xbyak::Label from_zero;
    Xbyak::Label done;
    mov(at_, field(offsetof(Tile, initial)));
    test(at_, at_);
    jz(from_zero);
    for (int r = 0; r < rows_; ++r) {
      for (int v = 0; v < vectors_; ++v) vmovups(sum(r, v), ptr[at_ + v * vector_bytes]);
      add(at_, field(offsetof(Tile, initial_step)));
    }
    jmp(done);
    L(from_zero);
    for (int i = 0; i < rows_ * vectors_; ++i) clear(vector(i));
    L(done);
  }

  /// No register is left for the number of the segment, which lives below the stack.
  void all_segments() {
    const Xbyak::Address segment = qword[rsp - 8];
    xor_(words_left_, words_left_);
    Xbyak::Label next = L();
    mov(at_, field(offsetof(Tile, segment_offsets)));
    mov(at_, ptr[at_ + words_left_ * 8]);
    inc(words_left_);
    mov(segment, words_left_);
    mov(words_left_, field(offsetof(Tile, words)));
    words_in_groups_of(unrolled_words);
    words_in_groups_of(1);
    mov(words_left_, segment);
    cmp(words_left_, field(offsetof(Tile, segments)));
    jb(next);
  }

  void words_in_groups_of(int count) {
    Xbyak::Label done;
    cmp(words_left_, count);
    jb(done);
    Xbyak::Label next = L();
    for (int word = 0; word < count; ++word) one_word(word);
    add(at_, count * word_bytes);
    add(right_, count * vectors_ * vector_bytes);
    sub(words_left_, count);
    cmp(words_left_, count);
    jae(next);
    L(done);
  }

  void one_word(int word) {
    for (int v = 0; v < vectors_; ++v) vmovups(factor(v), ptr[right_ + (word * vectors_ + v) * vector_bytes]);
    for (int r = 0; r < rows_; ++r) {
      vbroadcastss(temporary(0), ptr[row(r) + at_ + word * word_bytes]);
      for (int v = 0; v < vectors_; ++v) multiply(sum(r, v), temporary(0), factor(v));
    }
    if (vectors_ == 1 || (!wide && word % 2 != 0)) return;
    prefetcht1(ptr[ahead_]);
    for (int i = 0; i < (wide ? 1 : 2); ++i) add(ahead_, field(offsetof(Tile, ahead_step)));
  }

  void multiply(const Vector& total, const Vector& left, const Vector& right) {
    switch (multiplier_) {
      case Multiplier::f32: return vfmadd231ps(total, left, right);
      case Multiplier::bf16: return vdpbf16ps(total, left, right);
      case Multiplier::u8_by_i8: return vpdpbusd(total, left, right, wide ? Xbyak::EvexEncoding : Xbyak::VexEncoding);
      case Multiplier::i16: vpmaddwd(temporary(1), left, right); return vpaddd(total, total, temporary(1));
    }
  }

  Multiplier multiplier_;
  int rows_;
  int vectors_;
  const Xbyak::Reg64 at_ = rax;
  const Xbyak::Reg64 right_ = rsi;
  const Xbyak::Reg64 words_left_ = rcx;
  const Xbyak::Reg64 ahead_ = rdx;
};

}  // namespace

int widest_tile() { return processor().registers() / 8; }

int tallest_tile(int vectors) {
  constexpr int row_pointers = 10;
  return std::min(processor().registers() * 3 / 4 / vectors, row_pointers);
}

Code finishing_microkernel(Multiplier multiplier, int columns, const Formula& epilogue) {
  if (processor().vectors != InstructionSet::avx512) return {};
  const int vectors = (columns + processor().lanes() - 1) / processor().lanes();
  return Code::shared(format("tiles {} {} {}", static_cast<int>(multiplier), columns, epilogue.description()), [&] {
    TileAssembler assembler(multiplier, tallest_tile(vectors), vectors, epilogue);
    return assembler.most_vectors() > 0 ? assembler.write_finishing(columns) : Code();
  });
}

const Microkernels& Microkernels::of(Multiplier multiplier, int vectors) {
  static std::mutex mutex;
  static std::map<std::pair<Multiplier, int>, Microkernels> known;
  const std::scoped_lock lock(mutex);
  Microkernels& kernels = known[{multiplier, vectors}];
  while (kernels.height() < tallest_tile(vectors)) {
    kernels.by_rows_.push_back(
        TileAssembler(multiplier, static_cast<int>(kernels.height()) + 1, vectors, Formula()).write_one());
  }
  return kernels;
}

}  // namespace ingot::cpu
