#include "ops/gamma.hpp"

#include <limits>

#include "ops/control_flow.hpp"

namespace ingot {
namespace {

/// Each element's place in its own stretch of the stream, for one kind of sample. A block holds two, the last of which
/// is taken first.
struct Reader {
  Expr (*samples_at)(const Philox& source, const Expr& offsets);
  Expr block;
  Expr has_spare;

  /// Only the elements that are `wanted` use a sample up. `next` is the first block that no reader has opened.
  Expr take(const Philox& source, Expr& next, const Expr& wanted) {
    block = where(has_spare, block, next);
    next = next + (wanted && !has_spare).to(DType::u64);
    const Expr pair = samples_at(source, block);
    const auto lane = [&](int64_t i) { return pair.part(-1, i).reshaped(block.shape()); };
    const Expr sample = where(has_spare, lane(0), lane(1));
    has_spare = has_spare != wanted;
    return sample;
  }
};

/// One try of Marsaglia and Tsang's method, for the elements that are still pending.
Values attempt(const Philox& source, const Expr& alpha, const Values& state) {
  const auto part = [&](size_t i) { return Expr(alpha.builder(), state[i]); };
  const Expr is_pending = part(1);
  Expr next = part(2);
  Reader normal{normal_pairs_at, part(3), part(4)};
  Reader uniform{uniform_pairs_at, part(5), part(6)};

  // A shape below 1 is raised by 1, which one more sample then makes up for.
  const Expr d = where(alpha < 1, alpha + 2. / 3, alpha - 1. / 3);
  const Expr x = normal.take(source, next, is_pending);
  const Expr root = 1 + 1. / 3 / sqrt(d) * x;
  const Expr v = root * root * root;
  const Expr u = uniform.take(source, next, root > 0);
  const Expr square = x * x;
  // NaN is not rejected, so an alpha that has no distribution ends the loop too.
  const Expr is_rejected =
      root <= 0 || (u >= 1 - 0.0331 * square * square && log(u) >= 0.5 * square + d * (1 - v + log(v)));
  const Expr scale = where(alpha < 1, pow(uniform.take(source, next, !is_rejected), 1 / alpha), 1);
  return {where(is_pending, d * v * scale, part(0)),
          is_pending && is_rejected,
          next,
          normal.block,
          normal.has_spare,
          uniform.block,
          uniform.has_spare};
}

}  // namespace

Expr random_gamma(const Philox& source, const Expr& alpha, const Shape& shape) {
  constexpr double blocks_reserved_per_result = 256;
  Builder& b = alpha.builder();
  require(is_float(alpha.dtype()) && alpha.shape().size() <= shape.size(), "alpha, {}, does not fit the shape {}",
          Value(alpha).type(), shape);
  const size_t own_axes = shape.size() - alpha.shape().size();
  for (size_t axis = 0; axis < alpha.shape().size(); ++axis) {
    b.checks.equal(alpha.shape()[axis], shape[own_axes + axis], "alpha has an axis of size {} where the shape has {}");
  }
  const Dim samples = element_count(std::span(shape).first(own_axes));
  const Dim alphas = element_count(alpha.shape());
  const Expr wide(b, b.broadcast_to(alpha.to(DType::f64).reshaped({alphas}), {samples, alphas}));
  const Expr starts =
      (counting(b, DType::u64, alphas) * size_expr(b, samples, DType::u64) + counting(b, DType::u64, samples, 1)) *
      blocks_reserved_per_result;

  // With an alpha of 1 the distribution is the exponential one, which takes a single sample.
  const Expr exponential = -log(1 - uniform_pairs_at(source, starts).part(-1, 1).reshaped(wide.shape()));
  const Expr is_pending = !(abs(wide - 1) <= std::numeric_limits<double>::epsilon());
  const Value no = b.broadcast_to(b.scalar(0, DType::boolean), wide.shape());
  const Values end = while_loop(
      b, {exponential, is_pending, starts, starts, no, starts, no},
      [&](const Values& state) { return any_of({b, state[1]}); },
      [&](const Values& state) { return attempt(source, wide, state); });
  return Expr(b, end.front()).to(alpha.dtype()).reshaped(shape);
}

}  // namespace ingot
