// Ops that round floats to a quantized grid, and give floats again.
#include <cmath>
#include <limits>

#include "import/tf/ops/operands.hpp"
#include "ops/activations.hpp"
#include "ops/reduction.hpp"

namespace ingot::tf {
namespace {

/// Levels on a fixed grid of up to 8 bits pass through their integer type, so that a product can read them as codes.
Expr as_codes(const Expr& levels, const Expr& step, int64_t bits, DType dtype) {
  return bits <= 8 && scalar_of(step) > 0.0 ? levels.to(dtype).to(levels.dtype()) : levels;
}

/// The range moves a little, so that 0 lies on the grid.
Expr fake_quantize(TfNode& n, const Expr& x, const Expr& low, const Expr& high) {
  const int64_t bits = n.integer("num_bits", 8);
  require(bits >= 2 && bits <= 16, "it cannot quantize to {} bits", bits);
  const double first = n.flag("narrow_range") ? 1 : 0;
  const double last = std::ldexp(1, static_cast<int>(bits)) - 1;
  const Expr step = (high - low) / (last - first);
  const Expr zero = floor(clamp(first - low / step, first, last) + 0.5);
  const Expr start = (first - zero) * step;
  const Expr level = floor((clamp(x, start, (last - zero) * step) - start) * (1 / step) + 0.5);
  return as_codes(level, step, bits, DType::u8) * step + start;
}

Values with_attributes(Builder& b, TfNode& n) {
  const auto limit = [&](std::string_view key, float fallback) {
    return Expr(b, b.scalar(n.number(key, fallback), DType::f32));
  };
  return {fake_quantize(n, operand(b, n, 0), limit("min", -6), limit("max", 6))};
}

Values with_inputs(Builder& b, TfNode& n) {
  const Expr low = operand(b, n, 1);
  const Expr high = operand(b, n, 2);
  const Expr is_empty = low == 0 && high == 0;
  const Expr rounded = fake_quantize(n, operand(b, n, 0), low, high);
  return {scalar_of(is_empty) == 0.0 ? rounded : where(is_empty, 0, rounded)};
}

/// One end of the range, given or measured, for the whole tensor or along `axis`.
Expr range_end(Builder& b, TfNode& n, Fn extreme, bool is_given) {
  const Expr x = operand(b, n, 0);
  const int64_t axis = n.integer("axis", -1);
  const Value given = n.input(extreme == Fn::min ? 1 : 2);
  if (is_given) return {b, axis == -1 ? b.reshape(given, {}) : along_axis(b, given, axis, x.shape().size())};
  Ints others = first_integers(x.shape().size());
  std::erase(others, axis);
  return x.reduced(extreme, others);
}

/// The scale is the largest that keeps both ends of the range within the integers.
Values quantize_and_dequantize(Builder& b, TfNode& n) {
  const bool is_third_version = n.data().size() > 3;
  const int64_t bits = is_third_version ? n.constant_int(3, "the number of bits") : n.integer("num_bits", 8);
  require(bits > 0 && bits < 63, "it cannot quantize to {} bits", bits);
  const bool is_signed = n.flag("signed_input", true);
  const bool is_narrow = n.flag("narrow_range");
  const double last = std::ldexp(1, static_cast<int>(bits) - (is_signed ? 1 : 0)) - 1;
  const double first = !is_signed ? 0 : is_narrow ? -last : -last - 1;
  const bool is_given = n.flag("range_given", is_third_version);
  const Expr low = range_end(b, n, Fn::min, is_given);
  const Expr high = range_end(b, n, Fn::max, is_given);
  const auto scale_for = [](const Expr& end, double level) {
    return where(end * level > 0, level / end, std::numeric_limits<float>::max());
  };
  const Expr low_decides = scale_for(low, first) < scale_for(high, last);
  const Expr step = where(low_decides, low / first, high / last);
  Expr x = operand(b, n, 0);
  if (is_given) x = clamp(x, where(low_decides, low, step * first), where(low_decides, step * last, high));
  x = x * min(scale_for(low, first), scale_for(high, last));
  const bool rounds_up = n.choice("round_mode", {"HALF_TO_EVEN", "HALF_UP"}, "HALF_TO_EVEN") == "HALF_UP";
  const Expr levels = rounds_up ? floor(x + 0.5) : rint(x);
  return {(is_given ? as_codes(levels, step, bits, is_signed ? DType::i8 : DType::u8) : levels) * step};
}

/// Quantized types are read as the integers that they hold.
Values dequantize(Builder& b, TfNode& n) {
  const DType dtype = n.input(0).dtype();
  require(is_integer(dtype), "{} is not a quantized type", dtype);
  const double first = identity_of(Fn::max, dtype).to_vector<double>().front();
  const double last = identity_of(Fn::min, dtype).to_vector<double>().front();
  const Expr levels = operand(b, n, 0).to(DType::f32);
  const Expr low = range_end(b, n, Fn::min, /*is_given=*/true);
  const Expr high = range_end(b, n, Fn::max, /*is_given=*/true);
  const bool is_narrow = n.flag("narrow_range");
  const std::string_view mode = n.choice("mode", {"MIN_COMBINED", "MIN_FIRST", "SCALED"}, "MIN_COMBINED");
  const Expr step = (high - low) / (last - first);
  const Expr nudged = sign(low) * floor(abs(low / step) + 0.5) * step;
  const Expr scale = first == 0 ? high / last : max(low / (is_narrow ? first + 1 : first), high / last);
  const Expr start = mode == "MIN_FIRST" ? where(step == 0, low, nudged) : low;
  return {(mode == "SCALED" ? levels * scale : (levels - first) * step + start).to(n.dtype("dtype", DType::f32))};
}

constexpr TfOp rows[] = {
    {"Dequantize", dequantize},
    {"FakeQuantWithMinMaxArgs", with_attributes},
    {"FakeQuantWithMinMaxVars", with_inputs},
    {"FakeQuantWithMinMaxVarsPerChannel", with_inputs},
    {"QuantizeAndDequantizeV2", quantize_and_dequantize},
    {"QuantizeAndDequantizeV3", quantize_and_dequantize},
    {"QuantizeAndDequantizeV4", quantize_and_dequantize},
};

}  // namespace

std::span<const TfOp> fake_quantization_ops() { return rows; }

}  // namespace ingot::tf
