// The FFT family, over the last one to three axes.
#include "ops/fourier.hpp"

#include "import/tf/ops/complex.hpp"
#include "import/tf/ops/operands.hpp"

namespace ingot::tf {
namespace {

/// Transforms the axes before the last, which have all but the last of `lengths`.
template <auto transform>
Complex along_outer_axes(Builder& b, Complex z, const Shape& lengths) {
  for (int64_t axis = -std::ssize(lengths); axis < -1; ++axis) {
    z = transform(z.each([&](Value part) { return b.move_axis(part, axis, -1); }), lengths.end()[axis]);
    z = z.each([&](Value part) { return b.move_axis(part, -1, axis); });
  }
  return z;
}

template <auto transform, int rank>
Complex complex_transform(Builder& b, TfNode& n) {
  n.waive({"Tcomplex"});
  const Complex z = complex_input(n, 0);
  const Shape& shape = z.real.shape();
  require(shape.size() >= rank, "the input has {} axes but the transform takes {}", shape.size(), rank);
  return along_outer_axes<transform>(b, transform(z, shape.back()), {shape.end() - rank, shape.end()});
}

Shape lengths_of(Builder& b, TfNode& n, size_t rank) {
  n.waive({"Tcomplex", "Treal"});
  Shape lengths = n.sizes(1, "the length of the transform");
  require(lengths.size() == rank, "the lengths {} do not fit a transform of {} axes", lengths, rank);
  for (const Dim& length : lengths) b.checks.non_negative(length, "a transform cannot have the length {}", {length});
  return lengths;
}

template <int rank>
Complex real_transform(Builder& b, TfNode& n) {
  const Shape lengths = lengths_of(b, n, rank);
  return along_outer_axes<dft>(b, real_dft(operand(b, n, 0), lengths.back()), lengths);
}

template <int rank>
Expr inverse_real_transform(Builder& b, TfNode& n) {
  const Shape lengths = lengths_of(b, n, rank);
  return inverse_real_dft(along_outer_axes<inverse_dft>(b, complex_input(n, 0), lengths), lengths.back());
}

constexpr FlowOp rows[] = {
    {"FFT", on_values<complex_transform<dft, 1>>},
    {"FFT2D", on_values<complex_transform<dft, 2>>},
    {"FFT3D", on_values<complex_transform<dft, 3>>},
    {"IFFT", on_values<complex_transform<inverse_dft, 1>>},
    {"IFFT2D", on_values<complex_transform<inverse_dft, 2>>},
    {"IFFT3D", on_values<complex_transform<inverse_dft, 3>>},
    {"IRFFT", on_values<inverse_real_transform<1>>},
    {"IRFFT2D", on_values<inverse_real_transform<2>>},
    {"IRFFT3D", on_values<inverse_real_transform<3>>},
    {"RFFT", on_values<real_transform<1>>},
    {"RFFT2D", on_values<real_transform<2>>},
    {"RFFT3D", on_values<real_transform<3>>},
};

}  // namespace

std::span<const FlowOp> fourier_ops() { return rows; }

}  // namespace ingot::tf
