#include "backend/cpu/jit/conversion.hpp"

#include <array>

namespace ingot::cpu {
namespace {

std::optional<RowKernel> bit_flipper(DType dtype, std::uint32_t flipped) {
  Formula f;
  const Formula::Id x = f.read({dtype});
  f.write(flipped == 0 ? x : f.emit(Formula::Op::bit_xor, {x, f.bits(flipped)}), dtype);
  return RowKernel::generate(f);
}

}  // namespace

Conversion::Conversion(DType from, DType to, Precision math) : from_(from), to_(to) {
  Formula f;
  const Formula::Id stored = f.read({from});
  Formula::Id x = stored;
  if (math == Precision::tf32 && from == DType::f32) x = f.rounded_to_tf32(x);
  if (math == Precision::bf16 && from != DType::bf16 && to != DType::bf16) x = f.rounded(x, DType::bf16);
  if (math == Precision::fp16 && from != DType::f16) {
    f.watch_half_range(x);
    x = f.rounded(x, DType::f16);
  }
  changes_nothing_ = from == to && x == stored;
  f.write(x, to);
  kernel_ = adds_128() ? bit_flipper(to, 0x80) : RowKernel::generate(f);
  if (size_of(to) == 1 && is_integer(to)) four_bytes_at_once_ = bit_flipper(DType::i32, adds_128() ? 0x80808080 : 0);
}

bool Conversion::operator()(Rows from, Rows to, std::int64_t rows, std::int64_t columns) const {
  const std::array streams = {from, to};
  if (four_bytes_at_once_ && columns % 4 == 0) return (*four_bytes_at_once_)(streams.data(), rows, columns / 4);
  return (*kernel_)(streams.data(), rows, columns);
}

}  // namespace ingot::cpu
