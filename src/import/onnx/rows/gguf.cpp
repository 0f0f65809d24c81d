// Weights in GGUF's block formats. Each block of bytes holds its codes and the scales for them.
#include <algorithm>
#include <cmath>

#include "import/onnx/rows/quantized.hpp"
#include "import/onnx/table.hpp"
#include "import/onnx/tensors.hpp"
#include "ops/bits.hpp"

namespace ingot::onnx {
namespace {

/// Reads the same place of every block. Each result is a matrix with a row for each block.
struct Blocks {
  Builder* b;
  Value all;

  Expr bytes(int64_t start, int64_t count) const { return {*b, b->narrow(all, 1, start, count)}; }
  Expr signed_bytes(int64_t start, int64_t count) const { return bitcast(bytes(start, count), DType::i8); }
  Expr number(int64_t start, DType dtype = DType::f16) const {
    return rows(bitcast(bytes(start, static_cast<int64_t>(size_of(dtype))), dtype), 1).to(DType::f32);
  }
  /// `count` codes of `bits` each. Each run of bytes gives the lowest code of all its bytes, then the next, and so on.
  Expr codes(int64_t start, int64_t count, int bits, int64_t run) const {
    const int64_t length = count * bits / 8;
    const Expr runs = bytes(start, length).reshaped({all.shape().front(), length / run, 1, run});
    return rows((runs >> counting(*b, DType::u8, 8 / bits, 1) * bits) & ((1 << bits) - 1), count);
  }
  /// Each byte is a fraction of 256, whose first `places` digits in base 3 are codes.
  Expr trits(int64_t start, int64_t length, int64_t places) const {
    const Value powers = b->narrow(b->constant(Tensor::of<std::uint8_t>({5, 1}, {1, 3, 9, 27, 81})), 0, 0, places);
    const Expr fractions(*b, b->mul(b->unsqueeze(bytes(start, length), {1}), powers));
    return rows(fractions.to(DType::i32) * 3 >> 8, length * places);
  }

  Expr rows(const Expr& x, int64_t columns) const { return x.reshaped({all.shape().front(), columns}); }
  Expr joined(const Values& parts) const { return {*b, b->concat(parts, 1)}; }
  Expr look_up(const std::vector<float>& table, const Expr& places) const {
    return Expr(*b, b->constant(Tensor::of({std::ssize(table)}, table))).at(places.to(DType::i32), 0);
  }
  /// Gives each of the equal parts of a row of `x` one column of `scales`, and takes one of `offsets` away.
  Expr scaled(const Expr& x, const Expr& scales, Value offsets = {}) const {
    const int64_t count = x.shape().back().value();
    const int64_t parts = scales.shape().back().value();
    const Value product =
        b->mul(x.to(DType::f32).reshaped({all.shape().front(), parts, count / parts}), b->unsqueeze(scales, {2}));
    return rows({*b, offsets ? b->sub(product, b->unsqueeze(offsets, {2})) : product}, count);
  }
};

Expr real(const Expr& x) { return x.to(DType::f32); }

Expr five_bits(const Blocks& x, int64_t start) {
  return real(x.codes(start + 4, 32, 4, 16) | x.codes(start, 32, 1, 1) << 4);
}

Expr nonlinear(const Blocks& x, const Expr& codes) {
  return x.look_up({-127, -104, -83, -65, -49, -35, -22, -10, 1, 13, 25, 38, 53, 69, 89, 113}, codes);
}

/// Twice the values of float4e2m1, whose scales are therefore halved.
Expr doubled_float4(const Blocks& x, const Expr& codes) {
  return x.look_up({0, 1, 2, 3, 4, 6, 8, 12, 0, -1, -2, -3, -4, -6, -8, -12}, codes);
}

Expr byte_scales(const Blocks& x, int64_t count, float (*value_of)(int code)) {
  std::vector<float> table(256);
  for (int code = 0; code < 256; ++code) table[code] = value_of(code);
  return x.look_up(table, x.bytes(0, count));
}

float half_power(int code) { return std::ldexp(1.0F, code - 128); }

float half_unsigned_float8(int code) {
  const int exponent = code / 8 % 16;
  const int fraction = code % 8 + (exponent == 0 ? 0 : 8);
  return code == 0x7f ? 0 : std::ldexp(static_cast<float>(fraction), std::max(exponent, 1) - 11);
}

/// Eight scales and eight offsets of 6 bits. The last four of each borrow their top bits from the first four's bytes.
Expr with_six_bit_scales(const Blocks& x, const Expr& codes) {
  const auto eight = [&](int64_t start, const Expr& low_bits) {
    return real(x.joined({x.bytes(start, 4) & 63, low_bits | x.bytes(start, 4) >> 6 << 4}));
  };
  return x.scaled(codes, x.number(0) * eight(4, x.bytes(12, 4) & 15), x.number(2) * eight(8, x.bytes(12, 4) >> 4));
}

Expr two_bit_k(const Blocks& x) {
  const Expr both = x.bytes(0, 16);
  return x.scaled(x.codes(16, 256, 2, 32), x.number(80) * real(both & 15), x.number(82) * real(both >> 4));
}

Expr three_bit_k(const Blocks& x) {
  const Expr scales = real(x.codes(96, 16, 4, 8) | x.codes(104, 16, 2, 4) << 4) - 32;
  return x.scaled(real(x.codes(32, 256, 2, 32) | x.codes(0, 256, 1, 32) << 2) - 4, x.number(108) * scales);
}

Expr six_bit_k(const Blocks& x) {
  const Expr codes = real(x.codes(0, 256, 4, 64) | x.codes(128, 256, 2, 32) << 4) - 32;
  return x.scaled(codes, x.number(208) * real(x.signed_bytes(192, 16)));
}

Expr nonlinear_in_parts(const Blocks& x) {
  const Expr scales = real(x.codes(4, 8, 4, 1) | x.codes(2, 8, 2, 1) << 4) - 32;
  return x.scaled(nonlinear(x, x.codes(8, 256, 4, 16)), x.number(0) * scales);
}

Expr ternary(const Blocks& x) {
  return x.number(52) * (real(x.joined({x.trits(0, 32, 5), x.trits(32, 16, 5), x.trits(48, 4, 4)})) - 1);
}

struct Format {
  std::string_view name;
  int64_t elements;
  int64_t bytes;
  Expr (*decode)(const Blocks& x);
};

constexpr auto formats = std::to_array<Format>({
    {"gguf:q1_0", 128, 18, [](const Blocks& x) { return x.number(0) * (real(x.codes(2, 128, 1, 1)) * 2 - 1); }},
    {"gguf:q2_0", 64, 18, [](const Blocks& x) { return x.number(0) * (real(x.codes(2, 64, 2, 1)) - 1); }},
    {"gguf:q4_0", 32, 18, [](const Blocks& x) { return x.number(0) * (real(x.codes(2, 32, 4, 16)) - 8); }},
    {"gguf:q4_1", 32, 20, [](const Blocks& x) { return x.number(0) * real(x.codes(4, 32, 4, 16)) + x.number(2); }},
    {"gguf:q5_0", 32, 22, [](const Blocks& x) { return x.number(0) * (five_bits(x, 2) - 16); }},
    {"gguf:q5_1", 32, 24, [](const Blocks& x) { return x.number(0) * five_bits(x, 4) + x.number(2); }},
    {"gguf:q8_0", 32, 34, [](const Blocks& x) { return x.number(0) * real(x.signed_bytes(2, 32)); }},
    {"gguf:q8_1", 32, 36, [](const Blocks& x) { return x.number(0) * real(x.signed_bytes(4, 32)); }},
    {"gguf:q2_k", 256, 84, two_bit_k},
    {"gguf:q3_k", 256, 110, three_bit_k},
    {"gguf:q4_k", 256, 144, [](const Blocks& x) { return with_six_bit_scales(x, x.codes(16, 256, 4, 32)); }},
    {"gguf:q5_k", 256, 176,
     [](const Blocks& x) { return with_six_bit_scales(x, x.codes(48, 256, 4, 32) | x.codes(16, 256, 1, 32) << 4); }},
    {"gguf:q6_k", 256, 210, six_bit_k},
    {"gguf:q8_k", 256, 292, [](const Blocks& x) { return x.number(0, DType::f32) * real(x.signed_bytes(4, 256)); }},
    {"gguf:iq4_nl", 32, 18, [](const Blocks& x) { return x.number(0) * nonlinear(x, x.codes(2, 32, 4, 16)); }},
    {"gguf:iq4_xs", 256, 136, nonlinear_in_parts},
    {"gguf:tq1_0", 256, 54, ternary},
    {"gguf:tq2_0", 256, 66, [](const Blocks& x) { return x.number(64) * (real(x.codes(0, 256, 2, 32)) - 1); }},
    {"gguf:mxfp4", 32, 17,
     [](const Blocks& x) { return byte_scales(x, 1, half_power) * doubled_float4(x, x.codes(1, 32, 4, 16)); }},
    {"gguf:nvfp4", 64, 36,
     [](const Blocks& x) {
       return x.scaled(doubled_float4(x, x.codes(4, 64, 4, 8)), byte_scales(x, 4, half_unsigned_float8));
     }},
});

Values dequantize_packed(Builder& b, OnnxNode& n) {
  const auto name = n.attr<std::string_view>("format");
  const auto* layout = std::ranges::find(formats, name, &Format::name);
  if (layout == formats.end()) OnnxNode::refuse(format("format = '{}'", printable(name)));
  const auto sizes = n.attr<Ints>("shape");
  require(!sizes.empty() && std::ranges::min(sizes) >= 0 && sizes.back() % layout->elements == 0,
          "the rows of the shape {} are not whole blocks of {} elements", sizes, layout->elements);
  const Value x = n.input(0);
  require(x.dtype() == DType::u8 && x.rank() == 1, "{} is not a vector of bytes", x.type());
  const int64_t count = element_count(sizes) / layout->elements;
  b.checks.equal(x.shape().front(), Dim(count) * layout->bytes, "there are {} bytes, and the blocks take {}");
  const DType to = dtype_from_code(n.integer("output_dtype", code_of(DType::f32)));
  return {folded_apart(b, {x}, [&](Builder& inner, const Values& bytes) -> Value {
    const Blocks blocks{&inner, inner.reshape(bytes.front(), {count, layout->bytes})};
    return layout->decode(blocks).to(to).reshaped(Shape(sizes.begin(), sizes.end()));
  })};
}

constexpr auto rows = std::to_array<OnnxOp>({{"DequantizePacked", dequantize_packed}});

}  // namespace

OnnxOps gguf_ops() { return rows; }

}  // namespace ingot::onnx
