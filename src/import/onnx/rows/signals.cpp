// Fourier transforms, windows and mel filters. A last axis of size 2 holds complex numbers, and one of size 1 real
// ones.
#include <numbers>

#include "import/onnx/table.hpp"
#include "import/onnx/tensors.hpp"
#include "ops/elementwise.hpp"
#include "ops/fourier.hpp"

namespace ingot::onnx {
namespace {

struct Transform {
  bool inverse = false;
  bool one_sided = false;
};

/// Along the axis before the last.
Value transformed(Builder& b, Value x, const Dim& length, Transform how) {
  const Dim parts = x.shape().back();
  for (const Dim& margin : {parts - 1, 2 - parts})
    b.checks.non_negative(margin, "the last axis has size {}, not 1 or 2", {parts});
  Shape after(x.rank(), 0);
  after.back() = 2 - parts;
  if (!parts.is_constant()) x = b.pad(x, Shape(x.rank(), 0), after, 0);
  // A length from the data takes the long route, through three padded transforms, whose rounding would show.
  const DType wide = depends_on_data(length) ? DType::f64 : arithmetic_dtype(x.dtype());
  const auto part = [&](int64_t place) { return Expr(b, b.squeeze(b.narrow(x, -1, place, 1), {-1})).to(wide); };
  const Complex z = parts == 1 ? as_complex(part(0)) : Complex{part(0), part(1)};
  if (how.inverse && how.one_sided) return b.cast(b.unsqueeze(inverse_real_dft(z, length), {-1}), x.dtype());
  const Complex bins = how.inverse                   ? inverse_dft(z, length)
                       : how.one_sided && parts == 1 ? real_dft(z.real, length)
                                                     : dft(z, length);
  const Value joined = b.cast(b.stack({bins.real, bins.imag}, -1), x.dtype());
  return how.one_sided ? b.narrow(joined, -2, 0, length / 2 + 1) : joined;
}

Value transformed_along(Builder& b, OnnxNode& n, Value x, int64_t axis) {
  axis = normalized_axis(axis, x.rank());
  require(axis + 1 < std::ssize(x.shape()), "the last axis holds the parts of each number, and cannot be transformed");
  const Transform how{.inverse = n.flag("inverse"), .one_sided = n.flag("onesided")};
  const Dim& size = x.shape()[axis];
  const Dim whole = how.inverse && how.one_sided ? max(2 * (size - 1), 0) : size;
  const Value length = n.optional_input(1);
  return b.move_axis(transformed(b, b.move_axis(x, axis, -2), length ? b.count_of(length) : whole, how), -2, axis);
}

Values fourier(Builder& b, OnnxNode& n) {
  const Value x = n.input(0);
  if (!n.in_opset(Since{20})) return {transformed_along(b, n, x, n.integer("axis", 1))};
  const Ints axes = n.axis_list(n.optional_input(2), x.rank());
  require(axes.size() <= 1, "it takes one axis, not {}", axes.size());
  return {transformed_along(b, n, x, axes.empty() ? -2 : axes.front())};
}

Values short_time_fourier(Builder& b, OnnxNode& n) {
  // PyTorch's exporter leaves off the last axis of a real signal.
  const Value signal = n.input(0).rank() == 2 ? b.unsqueeze(n.input(0), {-1}) : n.input(0);
  require(signal.rank() == 3, "the signal {} must have 3 axes", signal.type());
  const Dim step = b.count_of(n.input(1));
  const Value window = n.optional_input(2);
  const Value given = n.optional_input(3);
  const Dim length = window ? element_count(window.shape()) : given ? b.count_of(given) : signal.shape()[1];
  if (window && given) b.checks.equal(length, b.count_of(given), "the window has {} samples but a frame has {}");
  b.checks.non_negative(step - 1, "the step between frames is {}", {step});
  b.checks.non_negative(signal.shape()[1] - length, "a signal of {} samples is shorter than a frame of {}",
                        {signal.shape()[1], length});
  const Dim count = max(signal.shape()[1] - length, 0) / max(step, 1) + 1;
  const Expr places =
      counting(b, DType::i64, count, 1) * size_expr(b, step, DType::i64) + counting(b, DType::i64, length);
  Value frames = b.gather(signal, places, 1);
  if (window) frames = b.mul(frames, b.reshape(window, {length, 1}));
  return {transformed(b, frames, length, {.one_sided = n.flag("onesided", true)})};
}

DType output_type(OnnxNode& n) { return dtype_from_code(n.integer("output_datatype", code_of(DType::f32))); }

/// a0 - a1 cos(t) + a2 cos(2 t), over one period.
Values cosine_window(Builder& b, OnnxNode& n, double a0, double a1, double a2) {
  const Dim size = b.count_of(n.input(0));
  const Expr period = size_expr(b, n.flag("periodic", true) ? size : size - 1, DType::f64);
  const Expr angle = counting(b, DType::f64, size) * (2 * std::numbers::pi) / period;
  return {(a0 - a1 * cos(angle) + a2 * cos(2 * angle)).to(output_type(n))};
}

/// Triangles whose corners are evenly spaced in mels, and then rounded down to whole bins.
Values mel_weights(Builder& b, OnnxNode& n) {
  const Dim filters = b.count_of(n.input(0));
  const Dim length = b.count_of(n.input(1));
  const auto number = [&](size_t index) { return Expr(b, n.input(index)).to(DType::f64).reshaped({}); };
  const Expr low = log1p(number(3) / 700);
  const Expr step = (log1p(number(4) / 700) - low) / (number(0) + 2);
  const auto corner = [&](int offset) {
    const Expr hertz = 700 * (exp((counting(b, DType::f64, filters) + offset) * step + low) - 1);
    return floor((number(1) + 1) * hertz / number(2));
  };
  const Expr bin = counting(b, DType::f64, length / 2 + 1, 1);
  const Expr peak = corner(1);
  const Expr foot = where(bin < peak, corner(0), corner(2));
  const Expr slope = where(foot == peak, 0, max((bin - foot) / (peak - foot), 0));
  return {where(bin == peak, 1, slope).to(output_type(n))};
}

constexpr auto rows = std::to_array<OnnxOp>({
    {"DFT", fourier},
    {"STFT", short_time_fourier},
    {"HannWindow", [](Builder& b, OnnxNode& n) { return cosine_window(b, n, 0.5, 0.5, 0); }},
    {"HammingWindow", [](Builder& b, OnnxNode& n) { return cosine_window(b, n, 25.0 / 46, 21.0 / 46, 0); }},
    {"HammingWindow",
     [](Builder& b, OnnxNode& n) { return cosine_window(b, n, n.number("alpha", 0.54F), n.number("beta", 0.46F), 0); },
     Since{29}},
    {"BlackmanWindow", [](Builder& b, OnnxNode& n) { return cosine_window(b, n, 0.42, 0.5, 0.08); }},
    {"MelWeightMatrix", mel_weights},
});

}  // namespace

OnnxOps signal_ops() { return rows; }

}  // namespace ingot::onnx
