#include "base/coded.hpp"

#include <cmath>
#include <map>
#include <vector>

namespace ingot {
namespace {

/// A sign bit, then an exponent, then `fraction_bits`, with subnormals.
float tiny_float(unsigned code, int bits, int fraction_bits, int bias) {
  const unsigned sign = 1U << (bits - 1);
  const unsigned one = 1U << fraction_bits;
  const int exponent = static_cast<int>((code % sign) / one);
  const auto fraction = static_cast<float>(code % one + (exponent == 0 ? 0 : one));
  return std::ldexp(code >= sign ? -fraction : fraction, std::max(exponent, 1) - bias - fraction_bits);
}

float value_of(DType dtype, unsigned code) {
  const unsigned count = 1U << code_bits(dtype);
  const unsigned size = code % 0x80;
  const float sign = code >= 0x80 ? -1 : 1;
  switch (dtype) {
    case DType::f8e4m3: return static_cast<float>(std::bit_cast<Float8>(static_cast<std::uint8_t>(code)));
    case DType::f8e4m3uz: return code == 0x80 ? NAN : tiny_float(code, 8, 3, 8);
    case DType::f8e5m2:
      return size < 0x7c ? tiny_float(code, 8, 2, 15) : std::copysign(size == 0x7c ? INFINITY : NAN, sign);
    case DType::f8e5m2uz: return code == 0x80 ? NAN : tiny_float(code, 8, 2, 16);
    case DType::f8e8m0: return code == 0xff ? NAN : std::ldexp(1.0F, static_cast<int>(code) - 127);
    case DType::f4e2m1: return tiny_float(code, 4, 1, 1);
    case DType::i4:
    case DType::i2: return static_cast<float>(code) - static_cast<float>(code < count / 2 ? 0 : count);
    default: return static_cast<float>(code);
  }
}

}  // namespace

int code_bits(DType dtype) {
  if (dtype == DType::i2 || dtype == DType::u2) return 2;
  return dtype == DType::f4e2m1 || is_coded_integer(dtype) ? 4 : 8;
}

std::span<const float> coded_values(DType dtype) {
  static const auto tables = [] {
    using enum DType;
    std::map<DType, std::vector<float>> all;
    for (const DType each : {f8e4m3, f8e4m3uz, f8e5m2, f8e5m2uz, f8e8m0, f4e2m1, i4, u4, i2, u2}) {
      for (unsigned code = 0; code < 1U << code_bits(each); ++code) all[each].push_back(value_of(each, code));
    }
    return all;
  }();
  return tables.at(dtype);
}

}  // namespace ingot
