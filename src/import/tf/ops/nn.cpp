// Activations, norms and products.
#include "import/tf/ops/layout.hpp"
#include "import/tf/table.hpp"
#include "ops/activations.hpp"
#include "ops/einsum.hpp"

namespace ingot::tf {
namespace {

Values bias_add(Builder& b, TfNode& n) {
  const Value x = n.input(0);
  return {b.add(x, along_axis(b, n.input(1), Layout(n).channel_axis(), x.rank()))};
}

/// Training mode is how Keras spells a layer norm.
Values batch_norm(Builder& b, TfNode& n) {
  const double weight = n.number("exponential_avg_factor", 1);
  const Value x = n.input(0);
  const int64_t channel_axis = normalized_axis(Layout(n).channel_axis(), x.rank());
  const auto per_channel = [&](size_t i) { return along_axis(b, n.input(i), channel_axis, x.rank()); };
  Ints other_axes = first_integers(x.rank());
  std::erase(other_axes, channel_axis);
  const bool is_training = n.flag("is_training", true);
  const Moments statistics = is_training ? moments(b, x, other_axes) : Moments{per_channel(3), per_channel(4)};
  const Value y = normalize(b, x, statistics, n.number("epsilon", 1e-4F), per_channel(1), per_channel(2));
  if (!is_training) return {y, n.input(3), n.input(4)};

  const auto running = [&](Value measured, size_t old) {
    measured = b.squeeze(measured, other_axes);
    return weight == 1 ? measured : b.add(b.mul(n.input(old), 1 - weight), b.mul(measured, weight));
  };
  const Dim count = element_count(permuted(x.shape(), other_axes));
  const DType wide = statistics.variance.dtype();
  const Value unbiasing = b.div(b.size_value(count, wide), b.size_value(max(count - 1, 1), wide));
  return {y, running(statistics.mean, 3), running(b.mul(statistics.variance, unbiasing), 4)};
}
constexpr std::string_view batch_norm_outputs = "y batch_mean batch_variance reserve_space_1 reserve_space_2";

/// The form that frozen graphs from before fused batch norm hold.
Values global_batch_norm(Builder& b, TfNode& n) {
  const Value scale = n.flag("scale_after_normalization") ? n.input(4) : Value{};
  return {normalize(b, n.input(0), {n.input(1), n.input(2)}, n.number("variance_epsilon", 0), scale, n.input(3))};
}

Values response_norm(Builder& b, TfNode& n) {
  const int64_t radius = n.integer("depth_radius", 5);
  return {local_response_norm(b, n.input(0), radius, radius, n.number("bias", 1), n.number("alpha", 1),
                              n.number("beta", 0.5F))};
}

Value matrix(Builder& b, Value x, bool transposed) { return transposed ? b.move_axis(x, -1, -2) : x; }

Values matmul(Builder& b, TfNode& n) {
  n.waive({"grad_a", "grad_b"});
  require(n.input(0).rank() == 2 && n.input(1).rank() == 2, "{} and {} are not both matrices", n.input(0).type(),
          n.input(1).type());
  return {b.matmul(matrix(b, n.input(0), n.flag("transpose_a")), matrix(b, n.input(1), n.flag("transpose_b")))};
}

Values batch_matmul(Builder& b, TfNode& n) {
  n.waive({"grad_x", "grad_y"});
  const DType dtype = n.dtype("Tout", n.input(0).dtype());
  return {b.matmul(matrix(b, b.cast(n.input(0), dtype), n.flag("adj_x")),
                   matrix(b, b.cast(n.input(1), dtype), n.flag("adj_y")))};
}

constexpr TfOp rows[] = {
    {"BatchMatMul", batch_matmul},
    {"BatchMatMulV2", batch_matmul},
    {"BatchMatMulV3", batch_matmul},
    {"BatchNormWithGlobalNormalization", global_batch_norm},
    {"BiasAdd", bias_add},
    {"BiasAddV1", bias_add},
    {"Einsum", [](Builder& b, TfNode& n) -> Values { return {einsum(b, n.text("equation"), n.inputs())}; }},
    {"Elu", [](Builder& b, TfNode& n) -> Values { return {elu(b, n.input(0), 1)}; }},
    {"FusedBatchNorm", batch_norm, batch_norm_outputs},
    {"FusedBatchNormV2", batch_norm, batch_norm_outputs},
    {"FusedBatchNormV3", batch_norm, batch_norm_outputs},
    {"LRN", response_norm},
    {"LeakyRelu", [](Builder& b, TfNode& n) -> Values { return {leaky_relu(b, n.input(0), n.number("alpha", 0.2F))}; }},
    {"LogSoftmax", [](Builder& b, TfNode& n) -> Values { return {b.log_softmax(n.input(0), -1)}; }},
    {"MatMul", matmul},
    {"Relu", [](Builder& b, TfNode& n) -> Values { return {relu(b, n.input(0))}; }},
    {"Relu6", [](Builder& b, TfNode& n) -> Values { return {b.clamp(n.input(0), 0, 6)}; }},
    {"Selu", [](Builder& b, TfNode& n) -> Values { return {selu(b, n.input(0))}; }},
    {"Softmax", [](Builder& b, TfNode& n) -> Values { return {b.softmax(n.input(0), -1)}; }},
    {"Softplus", [](Builder& b, TfNode& n) -> Values { return {softplus(b, n.input(0))}; }},
    {"Softsign", [](Builder& b, TfNode& n) -> Values { return {softsign(b, n.input(0))}; }},
};

}  // namespace

std::span<const TfOp> nn_ops() { return rows; }

}  // namespace ingot::tf
