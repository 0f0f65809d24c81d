// Changing the element type.
#include "base/coded.hpp"
#include "import/onnx/coded.hpp"
#include "import/onnx/table.hpp"
#include "import/onnx/tensors.hpp"
#include "ops/bits.hpp"
#include "ops/elementwise.hpp"
#include "ops/fractions.hpp"
#include "ops/host/numbers.hpp"

namespace ingot::onnx {
namespace {

Value as_text(Builder& b, Value x) {
  if (!is_float(x.dtype())) return b.emit(PrintNumbers{}, {x.dtype() == DType::boolean ? b.cast(x, DType::u8) : x});
  const Expr number = Expr(b, x).to(arithmetic_dtype(x.dtype()));
  const auto word = [&](const char* text) { return Expr(b, b.constant(Tensor::of_strings({}, {{text}}))); };
  const Expr digits(
      b, b.emit(PrintNumbers{.flag = "", .precision = 8, .notation = PrintNumbers::Kind::shortest}, {number}));
  const Expr infinite = where(number < 0, word("-INF"), word("INF"));
  return where(number != number, word("NaN"), where(abs(number) == INFINITY, infinite, digits));
}

Value from_text(Builder& b, Value x, DType to) {
  return b.emit(ParseNumbers{to == DType::u64 ? to : is_integer(to) ? DType::i64 : DType::f64}, {x});
}

Values cast_to(Builder& b, OnnxNode& n, DType to) {
  using enum PowerRounding;
  const Encoding encoding{n.flag("saturate", true),
                          n.choice<PowerRounding>("round_mode", {{"up", up}, {"down", down}, {"nearest", nearest}})};
  if (n.input(0).dtype() == to) return {n.input(0)};
  const Value x = n.input(0).dtype() == DType::string ? from_text(b, n.input(0), to) : decoded(b, n.input(0));
  if (to == DType::string) return {as_text(b, x)};
  return {is_coded(to) || to == DType::f8e4m3 ? encoded(b, x, to, encoding) : cast_through_fractions(b, x, to)};
}

int bits_in(DType dtype) { return is_coded(dtype) ? code_bits(dtype) : 8 * static_cast<int>(size_of(dtype)); }

Values reinterpret(Builder& b, OnnxNode& n) {
  const Value x = n.input(0);
  const DType to = dtype_from_code(n.attr<int64_t>("to"));
  require(bits_in(x.dtype()) == bits_in(to), "{} and {} differ in width", x.dtype(), to);
  const Value plain = recoded(b, x, storage_of(x.dtype()));
  return {recoded(
      b, to == DType::boolean ? b.cast(bitcast({b, plain}, DType::u8), to) : bitcast({b, plain}, storage_of(to)), to)};
}

constexpr auto rows = std::to_array<OnnxOp>({
    {"BitCast", reinterpret},
    {"Cast", [](Builder& b, OnnxNode& n) -> Values { return cast_to(b, n, dtype_from_code(n.attr<int64_t>("to"))); }},
    {"CastLike", [](Builder& b, OnnxNode& n) -> Values { return cast_to(b, n, n.input(1).dtype()); }},
});

}  // namespace

OnnxOps cast_ops() { return rows; }

}  // namespace ingot::onnx
