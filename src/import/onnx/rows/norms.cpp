#include "import/onnx/table.hpp"
#include "import/onnx/tensors.hpp"
#include "ops/activations.hpp"
#include "ops/elementwise.hpp"

namespace ingot::onnx {
namespace {

double epsilon_of(OnnxNode& n) { return n.number("epsilon", 1e-5F); }

Ints axes_from(int64_t first, Value x) {
  Ints axes = first_integers(x.rank());
  std::erase_if(axes, [&](int64_t axis) { return axis < first; });
  return axes;
}

/// `x` in the type that its statistics are taken in: `stash_type`, or a wider one.
Value stashed(Builder& b, OnnxNode& n, Value x) {
  const DType least = dtype_from_code(n.integer("stash_type", code_of(DType::f32)));
  return b.cast(x, least == DType::f64 ? least : arithmetic_dtype(x.dtype()));
}

/// `offset` may be null.
Value affine(Builder& b, Value x, Value scale, Value offset, DType result) {
  const Value scaled = b.mul(x, b.cast(scale, x.dtype()));
  return b.cast(offset ? b.add(scaled, b.cast(offset, x.dtype())) : scaled, result);
}

Values batch_norm(Builder& b, OnnxNode& n) {
  const Value x = n.input(0);
  // With spatial = 0, in opset 7 and 8, the parameters have every axis of x but the batch.
  const bool is_spatial = n.flag("spatial", true);
  const auto parameter = [&](size_t index) {
    const Value value = n.input(index);
    return x.rank() > 1 && (is_spatial || value.rank() == 1) ? along_axis(b, value, 1, x.rank()) : value;
  };
  Moments statistics{parameter(3), parameter(4)};
  const double momentum = n.number("momentum", 0.9F);
  if (n.in_opset(Since{14}) ? n.flag("training_mode") : n.output_count() > 1) {
    Ints axes = is_spatial ? axes_from(2, x) : Ints();
    axes.push_back(0);
    statistics = moments(b, x, axes);
  }
  const auto running = [&](Value old, Value current) {
    return b.add(b.mul(old, momentum), b.mul(b.cast(b.reshape(current, old.shape()), old.dtype()), 1 - momentum));
  };
  return {normalize(b, x, statistics, epsilon_of(n), parameter(1), parameter(2)), running(n.input(3), statistics.mean),
          running(n.input(4), statistics.variance)};
}

Values instance_norm(Builder& b, OnnxNode& n) {
  const Value x = n.input(0);
  const auto parameter = [&](size_t index) { return along_axis(b, n.input(index), 1, x.rank()); };
  const Value wide = b.cast(x, arithmetic_dtype(x.dtype()));
  return {affine(b, standardize(b, wide, axes_from(2, x), epsilon_of(n)), parameter(1), parameter(2), x.dtype())};
}

Values group_norm(Builder& b, OnnxNode& n) {
  const Value x = n.input(0);
  const auto groups = n.attr<int64_t>("num_groups");
  require(x.rank() >= 2 && groups > 0, "{} does not divide into {} groups of channels", x.type(), groups);
  Shape shape = x.shape();
  shape[1] = shape[1] / groups;
  shape.insert(shape.begin() + 1, groups);
  const Value grouped = b.reshape(x, shape);
  // Opset 21 changed the parameters from one for each group to one for each channel.
  Shape parameter_shape(shape.size(), 1);
  parameter_shape[1] = groups;
  if (n.in_opset(Since{21})) parameter_shape[2] = shape[2];
  const auto parameter = [&](size_t index) { return b.reshape(n.input(index), parameter_shape); };
  const Value normal = standardize(b, stashed(b, n, grouped), axes_from(2, grouped), epsilon_of(n));
  return {b.reshape(affine(b, normal, parameter(1), parameter(2), x.dtype()), x.shape())};
}

Ints normalized_axes_of(OnnxNode& n, Value x) { return axes_from(normalized_axis(n.integer("axis", -1), x.rank()), x); }

Value inverse_root(Builder& b, Value x, double epsilon) { return b.apply(Fn::rsqrt, {b.add(x, epsilon)}); }

Values layer_norm(Builder& b, OnnxNode& n) {
  const Value x = n.input(0);
  const Value wide = stashed(b, n, x);
  const Ints axes = normalized_axes_of(n, x);
  const Moments statistics = moments(b, wide, axes);
  return {affine(b, standardize(b, wide, axes, epsilon_of(n)), n.input(1), n.optional_input(2), x.dtype()),
          statistics.mean, inverse_root(b, statistics.variance, epsilon_of(n))};
}

Values rms_norm(Builder& b, OnnxNode& n) {
  const Value x = stashed(b, n, n.input(0));
  const Value scale = n.input(1);
  const Ints axes = normalized_axes_of(n, x);
  return {affine(b, standardize(b, x, axes, epsilon_of(n), /*centered=*/false), scale, {}, scale.dtype()),
          inverse_root(b, b.mean(b.mul(x, x), axes, true), epsilon_of(n))};
}

Values mean_variance_norm(Builder& b, OnnxNode& n) {
  const Value x = n.input(0);
  const Ints axes = n.optional_attr<Ints>("axes").value_or(Ints{0, 2, 3});
  const auto [mean, variance] = moments(b, x, axes_or_all(axes, x));
  const Value centred = b.sub(b.cast(x, mean.dtype()), mean);
  return {b.cast(b.div(centred, b.add(b.apply(Fn::sqrt, {variance}), n.number("epsilon", 1e-9F))), x.dtype())};
}

Values lp_norm(Builder& b, OnnxNode& n) {
  const DType dtype = n.input(0).dtype();
  const Value x = b.cast(n.input(0), arithmetic_dtype(dtype));
  const int64_t p = n.integer("p", 2);
  if (p != 1 && p != 2) OnnxNode::refuse(format("p = {}", p));
  const Value sum = b.reduce(Fn::add, p == 1 ? b.apply(Fn::abs, {x}) : b.mul(x, x), {n.integer("axis", -1)}, true);
  const Value norm = p == 1 ? sum : b.apply(Fn::sqrt, {sum});
  return {b.cast(b.select(b.equal(norm, 0), 0, b.div(x, norm)), dtype)};
}

Values response_norm(Builder& b, OnnxNode& n) {
  const auto size = n.attr<int64_t>("size");
  const double alpha = n.number("alpha", 1e-4F) / static_cast<double>(size);
  const DType dtype = n.input(0).dtype();
  const Value x = b.cast(n.input(0), arithmetic_dtype(dtype));
  const Value y = local_response_norm(b, b.move_axis(x, 1, -1), (size - 1) / 2, size / 2, n.number("bias", 1), alpha,
                                      n.number("beta", 0.75F));
  return {b.cast(b.move_axis(y, -1, 1), dtype)};
}

/// Dropped from the standard after opset 9, but converters from Core ML and Caffe wrote it.
Values image_scaler(Builder& b, OnnxNode& n) {
  const Value x = b.mul(n.input(0), n.number("scale", 1));
  const Value bias = n.constant_attr("bias");
  return {bias ? b.add(x, along_axis(b, b.cast(bias, x.dtype()), 1, x.rank())) : x};
}

constexpr auto rows = std::to_array<OnnxOp>({
    {"BatchNormalization", batch_norm},
    {"InstanceNormalization", instance_norm},
    {"GroupNormalization", group_norm},
    {"LayerNormalization", layer_norm},
    {"RMSNormalization", rms_norm},
    {"SimplifiedLayerNormalization", rms_norm},  // ONNX Runtime writes it into the standard domain.
    {"MeanVarianceNormalization", mean_variance_norm},
    {"LpNormalization", lp_norm},
    {"LRN", response_norm},
    {"ImageScaler", image_scaler},
});

}  // namespace

OnnxOps norm_ops() { return rows; }

}  // namespace ingot::onnx
