#include "backend/cpu/jit/fold_assembler.hpp"

#include <cmath>

namespace ingot::cpu {

Code FoldAssembler::write(int widest) {
  begin();
  mov(spare_, columns_);
  and_(spare_, lanes - 1);
  prepare({spare_, mask()}, column);
  load_pointers(streams_);
  Xbyak::Label next_row = L();
  for (int i = 0; i < widest; ++i) start(total(i));
  xor_(column, column);
  groups(widest);
  for (int half = widest / 2; half > 0; half /= 2) {
    for (int i = 0; i < half; ++i) fold(total(i), total(i + half));
  }
  if (widest > 1) groups(1);
  last_lanes();
  across_lanes();
  vmovss(ptr[pointer(stream_count() - 1)], Xbyak::Xmm(total(0).getIdx()));
  advance_pointers(streams_);
  dec(rows_);
  jnz(next_row);
  return end();
}

void FoldAssembler::start(const Vector& total) {
  const auto repeat = [&](auto identity) {
    mov(dword[rsp - 4], std::bit_cast<std::uint32_t>(identity));
    vbroadcastss(total, ptr[rsp - 4]);
  };
  switch (*formula().fold) {
    case Formula::Fold::sum:
    case Formula::Fold::int_sum: return clear(total);
    case Formula::Fold::max: return repeat(-INFINITY);
    case Formula::Fold::min: return repeat(INFINITY);
    case Formula::Fold::int_max: return repeat(INT32_MIN);
    case Formula::Fold::int_min: return repeat(INT32_MAX);
  }
}

void FoldAssembler::fold(const Vector& total, const Vector& value) {
  switch (*formula().fold) {
    case Formula::Fold::sum: return vaddps(total, total, value);
    case Formula::Fold::max: return keep_extreme_or_nan(true, total, value, spare());
    case Formula::Fold::min: return keep_extreme_or_nan(false, total, value, spare());
    case Formula::Fold::int_sum: return vpaddd(total, total, value);
    case Formula::Fold::int_max: return vpmaxsd(total, total, value);
    case Formula::Fold::int_min: return vpminsd(total, total, value);
  }
}

void FoldAssembler::groups(int count) {
  Xbyak::Label done;
  mov(spare_, columns_);
  and_(spare_, -count * lanes);
  cmp(column, spare_);
  jae(done);
  Xbyak::Label next = L();
  evaluate(count);
  for (int i = 0; i < count; ++i) fold(total(i), result(count, i));
  add(column, count * lanes);
  cmp(column, spare_);
  jb(next);
  L(done);
}

void FoldAssembler::last_lanes() {
  Xbyak::Label done;
  mov(spare_, columns_);
  and_(spare_, lanes - 1);
  jz(done);
  const Part part{spare_, mask()};
  evaluate(1, &part);
  const Vector value = result(1, 0);
  start(spare());
  wide ? vblendmps(value | k1, spare(), value) : vblendvps(value, spare(), value, part.mask);
  fold(total(0), value);
  L(done);
}

void FoldAssembler::across_lanes() {
  const Vector all = total(0);
  const Vector swapped = vector(0);
  constexpr std::uint8_t halves = 0b01'00'11'10;
  constexpr std::uint8_t neighbours = 0b10'11'00'01;
  if (wide) {
    for (const std::uint8_t order : {halves, neighbours}) {
      vshuff32x4(swapped, all, all, order);
      fold(all, swapped);
    }
  } else {
    vperm2f128(swapped, all, all, 1);
    fold(all, swapped);
  }
  for (const std::uint8_t order : {halves, neighbours}) {
    vpermilps(swapped, all, order);
    fold(all, swapped);
  }
}

}  // namespace ingot::cpu
