// Random tensors. A node with a seed gives the same numbers on every run, and one without gives new ones.
#include <bit>

#include "import/onnx/table.hpp"
#include "import/onnx/tensors.hpp"
#include "ops/effects.hpp"
#include "ops/elementwise.hpp"
#include "ops/philox.hpp"

namespace ingot::onnx {
namespace {

Philox stream_of(Builder& b, std::optional<int64_t> seed) {
  const Expr zero(b, b.scalar(0, DType::u64));
  if (seed) return seeded_philox(size_expr(b, *seed, DType::i64), size_expr(b, 0, DType::i64));
  // A new number for each node, even among the calls of one function, so that no two are merged.
  const auto stream = static_cast<int64_t>(std::hash<std::string>()(b.fresh_size().text()) % max_extent);
  return {{b, b.emit(Seed{stream}, {})}, zero, zero};
}

Philox stream_of(Builder& b, OnnxNode& n) {
  const std::optional<float> seed = n.optional_attr<float>("seed");
  return stream_of(b, seed ? std::optional<int64_t>(std::bit_cast<std::uint32_t>(*seed)) : std::nullopt);
}

DType result_type(OnnxNode& n, DType fallback) { return dtype_from_code(n.integer("dtype", code_of(fallback))); }

using Distribution = Expr (*)(Builder& b, OnnxNode& n, DType dtype, const Shape& shape);

Expr uniform(Builder& b, OnnxNode& n, DType dtype, const Shape& shape) {
  const double low = n.number("low", 0);
  return random_uniform(stream_of(b, n), dtype, shape) * (n.number("high", 1) - low) + low;
}

Expr normal(Builder& b, OnnxNode& n, DType dtype, const Shape& shape) {
  return random_normal(stream_of(b, n), dtype, shape) * n.number("scale", 1) + n.number("mean", 0);
}

template <Distribution distribution>
Values of_shape(Builder& b, OnnxNode& n) {
  return {distribution(b, n, result_type(n, DType::f32), to_shape(n.attr<Ints>("shape")))};
}

template <Distribution distribution>
Values like_input(Builder& b, OnnxNode& n) {
  return {distribution(b, n, result_type(n, n.input(0).dtype()), n.input(0).shape())};
}

Values bernoulli(Builder& b, OnnxNode& n) {
  const Expr chance = Expr(b, n.input(0)).to(arithmetic_dtype(n.input(0).dtype()));
  const Expr hits = random_uniform(stream_of(b, n), chance.dtype(), chance.shape()) < chance;
  return {hits.to(result_type(n, n.input(0).dtype()))};
}

Values multinomial(Builder& b, OnnxNode& n) {
  require(n.input(0).rank() == 2, "the logits {} are not a matrix", n.input(0).type());
  const Expr classes = random_classes(stream_of(b, n), {b, n.input(0)}, n.integer("sample_size", 1));
  return {classes.to(result_type(n, DType::i32))};
}

Values dropout(Builder& b, OnnxNode& n) {
  const Expr x(b, n.input(0));
  const Value given = n.attr_or_input("ratio", 1, Since{12});
  const Value training = n.optional_input(2);
  const std::optional<int64_t> seed = n.optional_attr<int64_t>("seed");
  if (!training || scalar_of(training) == 0) {
    return {x, b.broadcast_to(b.scalar(1, n.in_opset(Since{10}) ? DType::boolean : x.dtype()), x.shape())};
  }
  const Expr asked(b, given ? b.cast(b.reshape(given, {}), DType::f32) : b.scalar(0.5, DType::f32));
  const Expr ratio = where(Expr(b, training).reshaped({}), asked, 0);
  const Expr kept = random_uniform(stream_of(b, seed), DType::f32, x.shape()) >= ratio;
  return {where(kept, x * (1 / (1 - ratio)).to(x.dtype()), 0), kept};
}

constexpr auto rows = std::to_array<OnnxOp>({
    {"Bernoulli", bernoulli},
    {"Dropout", dropout},
    {"Multinomial", multinomial},
    {"RandomNormal", of_shape<normal>},
    {"RandomNormalLike", like_input<normal>},
    {"RandomUniform", of_shape<uniform>},
    {"RandomUniformLike", like_input<uniform>},
});

}  // namespace

OnnxOps random_ops() { return rows; }

}  // namespace ingot::onnx
