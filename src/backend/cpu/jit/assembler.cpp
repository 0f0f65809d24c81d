#include "backend/cpu/jit/assembler.hpp"

#include <algorithm>
#include <ranges>

namespace ingot::cpu {
namespace {

constexpr std::uint8_t to_nearest_even = 0;

/// Code is written in ordinary memory, and copied when it is complete.
struct PlainMemory final : Xbyak::Allocator {
  std::uint8_t* alloc(size_t size) override { return new std::uint8_t[size]; }
  void free(std::uint8_t* block) override { delete[] block; }
  bool useProtect() const override { return false; }
};
PlainMemory plain_memory;

}  // namespace

Assembler::Assembler() : CodeGenerator(Xbyak::DEFAULT_MAX_CODE_SIZE, Xbyak::AutoGrow, &plain_memory) {
  setDefaultJmpNEAR(true);
}

Code Assembler::finish() {
  for (const Xbyak::Reg64& reg : std::views::reverse(preserved_)) pop(reg);
  vzeroupper();
  ret();
  ready();
  return Code({getCode<const char*>(), getSize()});
}

void Assembler::preserve(const Xbyak::Reg64& reg) {
  if (reg != rbx && reg != rbp && reg.getIdx() < r12.getIdx()) return;
  if (std::ranges::count(preserved_, reg) > 0) return;
  push(reg);
  preserved_.push_back(reg);
}

void Assembler::keep_extreme_or_nan(bool larger, const Vector& extreme, const Vector& other, const Vector& spare) {
  const auto choose = [&](const Vector& to) { larger ? vmaxps(to, extreme, other) : vminps(to, extreme, other); };
  if (wide) {
    vcmpordps(k2, extreme, extreme);
    return choose(extreme | k2);
  }
  vcmpunordps(spare, extreme, extreme);
  choose(extreme);
  vorps(extreme, extreme, spare);
}

void Assembler::prepare(const Part& part, const Xbyak::Reg64& spare) {
  if (wide) {
    mov(spare.cvt32(), -1);
    bzhi(spare.cvt32(), spare.cvt32(), part.count.cvt32());
    kmovw(k1, spare.cvt32());
    return;
  }
  // The count is below 8, so this leaves that many bytes of ones.
  const Xbyak::Xmm bytes(part.mask.getIdx());
  shl(part.count, 3);
  mov(spare, -1);
  bzhi(spare, spare, part.count);
  shr(part.count, 3);
  vmovq(bytes, spare);
  vpmovsxbd(part.mask, bytes);
}

Xbyak::Xmm Assembler::narrowed(const Vector& whole, size_t bytes) const {
  return wide && bytes == 2 ? Xbyak::Xmm(Xbyak::Ymm(whole.getIdx())) : Xbyak::Xmm(whole.getIdx());
}

template <class Move>
void Assembler::for_each_element(const Part& part, const Move& move) {
  Xbyak::Label done;
  for (int i = 0; i < lanes - 1; ++i) {
    move(i);
    cmp(part.count, i + 1);
    je(done);
  }
  L(done);
}

void Assembler::widen(const Xbyak::Xmm& to, const Xbyak::Operand& from, DType dtype) {
  if (dtype == DType::f16) return vcvtph2ps(to, from);
  if (dtype == DType::i8) return vpmovsxbd(to, from);
  if (dtype == DType::i16) return vpmovsxwd(to, from);
  if (size_of(dtype) == 1) return vpmovzxbd(to, from);
  if (size_of(dtype) == 2) return vpmovzxwd(to, from);
  vmovups(to, from);
}

void Assembler::load(const Vector& to, const Place& from, DType dtype, const Part* part) {
  const size_t bytes = size_of(dtype);
  if (!part) return widen(to, ptr[from], dtype);
  if (wide) return widen(to | k1 | T_z, ptr[from], dtype);
  if (bytes == 4) return vmaskmovps(to, part->mask, ptr[from]);
  const Xbyak::Xmm packed = narrowed(to, bytes);
  clear(to);
  for_each_element(*part, [&](int i) {
    bytes == 1 ? vpinsrb(packed, packed, ptr[from + i], i) : vpinsrw(packed, packed, ptr[from + 2 * i], i);
  });
  widen(to, packed, dtype);
}

void Assembler::load_repeated(const Vector& to, const Place& from, DType dtype) {
  const size_t bytes = size_of(dtype);
  if (bytes == 4) return vbroadcastss(to, ptr[from]);
  const Xbyak::Xmm packed = narrowed(to, bytes);
  bytes == 1 ? vpbroadcastb(packed, ptr[from]) : vpbroadcastw(packed, ptr[from]);
  widen(to, packed, dtype);
}

void Assembler::store_with_avx512(const Xbyak::Address& to, const Vector& from, DType dtype) {
  if (dtype == DType::f16) return vcvtps2ph(to, from, to_nearest_even);
  if (size_of(dtype) == 1) return vpmovdb(to, from);
  if (size_of(dtype) == 2) return vpmovdw(to, from);
  vmovups(to, from);
}

void Assembler::store(const Place& to, const Vector& from, DType dtype, const Vector& spare, const Part* part) {
  if (wide) return store_with_avx512(part ? ptr[to] | k1 : ptr[to], from, dtype);
  const size_t bytes = size_of(dtype);
  if (bytes == 4) return part ? vmaskmovps(ptr[to], part->mask, from) : vmovups(ptr[to], from);
  const Xbyak::Xmm packed = narrowed(from, bytes);
  if (dtype == DType::f16) {
    vcvtps2ph(packed, from, to_nearest_even);
  } else {
    // Packing saturates, so the bits to be dropped are cleared first.
    const auto dropped = static_cast<std::uint8_t>(32 - 8 * bytes);
    vpslld(from, from, dropped);
    vpsrld(from, from, dropped);
    vextracti128(narrowed(spare, bytes), from, 1);
    vpackusdw(packed, packed, narrowed(spare, bytes));
    if (bytes == 1) vpackuswb(packed, packed, packed);
  }
  if (!part) return bytes == 1 ? vmovq(ptr[to], packed) : vmovups(ptr[to], packed);
  for_each_element(*part,
                   [&](int i) { bytes == 1 ? vpextrb(ptr[to + i], packed, i) : vpextrw(ptr[to + 2 * i], packed, i); });
}

}  // namespace ingot::cpu
