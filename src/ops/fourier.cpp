#include "ops/fourier.hpp"

#include <cmath>
#include <numbers>

namespace ingot {
namespace {

/// Up to here, one large product beats two small ones with a pass between them.
constexpr int64_t longest_direct = 512;

/// exp(-2 pi i * steps / period). The integer remainder keeps the angle exact.
Complex roots(const Expr& steps, const Dim& period, DType dtype) {
  Builder& b = steps.builder();
  const Expr turns = (steps % size_expr(b, period, DType::i64)).to(DType::f64) / size_expr(b, period, DType::f64);
  const Expr angle = turns * (-2 * std::numbers::pi);
  return {cos(angle).to(dtype), sin(angle).to(dtype)};
}

Complex root_table(const Expr& like, const Dim& rows, const Dim& columns, const Dim& period) {
  Builder& b = like.builder();
  return roots(counting(b, DType::i64, rows, 1) * counting(b, DType::i64, columns), period, like.dtype());
}

Value resized(Builder& b, Value x, const Dim& length) {
  Shape shape = x.shape();
  Shape after(x.rank(), 0);
  after.back() = length - std::exchange(shape.back(), length);
  return b.reshape(b.pad(x, Shape(x.rank(), 0), after, 0), shape);
}

Complex resized(const Complex& x, const Dim& length) {
  return x.each([&](Value part) { return resized(x.real.builder(), part, length); });
}

/// The smaller of the two factors that are nearest each other, or 1.
int64_t middle_factor(int64_t length) {
  auto factor = static_cast<int64_t>(std::sqrt(length));
  while (length % factor != 0) --factor;
  return factor;
}

bool is_short(const Dim& length) { return provably_non_negative(longest_direct - length); }

Complex direct(const Complex& x, const Dim& length) {
  return matmul(x, root_table(x.real, x.real.shape().back(), length, length));
}

/// One step of Cooley and Tukey's algorithm, for an input of rows * columns elements.
Complex factored(const Complex& x, const Dim& rows, const Dim& columns) {
  Builder& b = x.real.builder();
  const auto transposed = [&](Value part) { return b.move_axis(part, -1, -2); };
  const auto transform = [](const Complex& z, const Dim& n) { return n.is_constant() ? dft(z, n) : direct(z, n); };
  Shape grid = x.real.shape();
  grid.back() = rows;
  grid.push_back(columns);
  Complex y = transform(x.each([&](Value part) { return transposed(b.reshape(part, grid)); }), rows);
  y = transform((y * root_table(x.real, columns, rows, rows * columns)).each(transposed), columns);
  return y.each([&](Value part) { return b.reshape(transposed(part), x.real.shape()); });
}

/// Bluestein's algorithm makes any length a convolution, which may be padded to a length that factors.
Complex by_convolution(const Complex& x, const Dim& length) {
  Builder& b = x.real.builder();
  // Sizes have no square root, but this keeps both factors near it for lengths up to a million.
  const Dim rows = min(length / 256 + 16, 1024);
  const Dim columns = ceil_div(2 * length, rows);
  const Dim padded = rows * columns;
  const auto chirp = [&](const Expr& k) { return roots(k * k, 2 * length, x.real.dtype()); };
  const auto transform = [&](const Complex& z) { return factored(z, rows, columns); };
  const Complex weights = chirp(counting(b, DType::i64, length));
  const Expr place = counting(b, DType::i64, padded);
  const Complex kernel = conjugate(chirp(min(place, size_expr(b, padded, DType::i64) - place)));
  const Complex spectrum = transform(resized(x * weights, padded)) * transform(kernel);
  const Complex sums = conjugate(resized(transform(conjugate(spectrum)), length)) * weights;
  return sums.each([&](Value part) { return b.div(part, b.size_value(padded, part.dtype())); });
}

}  // namespace

Complex dft(const Complex& x, const Dim& length) {
  require(!x.real.shape().empty(), "a scalar has no Fourier transform");
  if (is_short(length)) return direct(resized(x, min(length, x.real.shape().back())), length);
  const int64_t rows = length.is_constant() ? middle_factor(length.value()) : 1;
  return rows > 1 ? factored(resized(x, length), rows, length / rows) : by_convolution(resized(x, length), length);
}

Complex inverse_dft(const Complex& x, const Dim& length) {
  Builder& b = x.real.builder();
  return conjugate(dft(conjugate(x), length)).each([&](Value part) {
    return b.div(part, b.size_value(length, part.dtype()));
  });
}

Complex real_dft(const Expr& x, const Dim& length) {
  Builder& b = x.builder();
  const Dim bins = length / 2 + min(length, 1);
  if (!is_short(length) || x.shape().empty()) return resized(dft(as_complex(x), length), bins);
  const Value used = resized(b, x, min(length, x.shape().back()));
  return root_table(x, used.shape().back(), bins, length).each([&](Value table) { return b.matmul(used, table); });
}

Expr inverse_real_dft(const Complex& bins, const Dim& length) {
  require(!bins.real.shape().empty(), "a scalar has no Fourier transform");
  Builder& b = bins.real.builder();
  // Each bin also stands for its mirror image, unless it is its own.
  const Expr bin = counting(b, DType::i64, length / 2 + 1);
  const Expr copies = (bin * 2 % size_expr(b, length, DType::i64) != 0).to(bins.real.dtype()) + 1;
  return inverse_dft(resized(bins, length / 2 + 1).each([&](Value part) { return b.mul(part, copies); }), length).real;
}

}  // namespace ingot
