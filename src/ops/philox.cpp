#include "ops/philox.hpp"

#include <array>
#include <cmath>
#include <numbers>

#include "ops/elementwise.hpp"
#include "ops/ordering.hpp"

namespace ingot {
namespace {

/// Four words of 32 bits, each held in a uint64.
using Block = std::array<Expr, 4>;

Expr low_half(const Expr& x) { return x & 0xffffffff; }
Expr joined(const Expr& low, const Expr& high) { return low | high << 32; }

/// The blocks that lie `offsets` past the counter.
Block blocks_at(const Philox& source, const Expr& offsets) {
  Builder& b = offsets.builder();
  const Expr low = source.counter_low + offsets;
  const Expr high = source.counter_high + (low < offsets).to(DType::u64);
  // Two lanes along a new first axis hold words 0 and 1, and 2 and 3, each with the earlier word in its high half.
  // A round is then one expression, and so one kernel.
  const auto swapped = [](const Expr& x) { return x << 32 | x >> 32; };
  Shape per_lane(offsets.shape().size() + 1, 1);
  per_lane.front() = 2;
  const auto numbers = [&](uint64_t first, uint64_t second) {
    return Expr(b, b.constant(Tensor::of<uint64_t>({2}, {first, second}))).reshaped(per_lane);
  };
  constexpr int64_t rounds = 10;
  const Expr bumps = counting(b, DType::u64, rounds, per_lane.size()) * numbers(0x9E3779B9, 0xBB67AE85);
  const Expr keys = ((source.key >> numbers(0, 32)) + bumps) << 32;
  Expr state(b, b.stack({swapped(low), swapped(high)}, 0));
  for (int64_t round = 0; round < rounds; ++round) {
    const Expr products = (Expr(b, b.reverse(state, {0})) >> 32) * numbers(0xCD9E8D57, 0xD2511F53);
    state = products ^ (state << 32) ^ keys.part(0, round).reshaped(per_lane);
  }
  const auto lane = [&](int64_t i) { return state.part(0, i).reshaped(offsets.shape()); };
  return {lane(0) >> 32, low_half(lane(0)), lane(1) >> 32, low_half(lane(1))};
}

int64_t samples_per_block(DType dtype) { return size_of(dtype) == 8 ? 2 : 4; }

/// The samples that one block gives.
using Sampler = std::vector<Expr> (*)(const Block& words, DType dtype);

std::vector<Expr> bits(const Block& words, DType dtype) {
  if (size_of(dtype) == 8) return {joined(words[0], words[1]), joined(words[2], words[3])};
  return {words.begin(), words.end()};
}

std::vector<Expr> uniforms(const Block& words, DType dtype) {
  require(is_float(dtype), "random {} numbers cannot be drawn from this distribution", dtype);
  const int digits = dtype == DType::f64 ? 52 : dtype == DType::f32 ? 23 : dtype == DType::f16 ? 10 : 7;
  std::vector<Expr> samples = bits(dtype == DType::f64 ? Block{words[1], words[0], words[3], words[2]} : words, dtype);
  for (Expr& x : samples) x = (x & (std::ldexp(1, digits) - 1)).to(arithmetic_dtype(dtype)) * std::ldexp(1, -digits);
  return samples;
}

/// By Box and Muller's transform.
std::vector<Expr> normals(const Block& words, DType dtype) {
  std::vector<Expr> samples = uniforms(words, arithmetic_dtype(dtype));
  for (size_t i = 0; i < samples.size(); i += 2) {
    const Expr radius = sqrt(log(max(samples[i], 1e-7)) * -2);
    const Expr angle = samples[i + 1] * (2 * std::numbers::pi);
    samples[i] = sin(angle) * radius;
    samples[i + 1] = cos(angle) * radius;
  }
  return samples;
}

/// The samples of each block along a new last axis.
Expr samples_at(const Philox& source, const Expr& offsets, Sampler sampler, DType dtype) {
  const std::vector<Expr> samples = sampler(blocks_at(source, offsets), dtype);
  return {offsets.builder(), offsets.builder().stack({samples.begin(), samples.end()}, -1)};
}

Expr block_numbers(const Philox& source, DType dtype, const Shape& shape, size_t later_axes = 0) {
  Builder& b = source.key.builder();
  for (const Dim& size : shape) b.checks.non_negative(size, "the shape has the size {}", {size});
  return counting(b, DType::u64, ceil_div(element_count(shape), samples_per_block(dtype)), later_axes);
}

Expr first_samples(const Expr& samples, DType dtype, const Shape& shape) {
  Builder& b = samples.builder();
  const Value used = b.narrow(samples.reshaped({element_count(samples.shape())}), 0, 0, element_count(shape));
  return Expr(b, used).to(dtype).reshaped(shape);
}

Expr draw(const Philox& source, Sampler sampler, DType dtype, const Shape& shape) {
  return first_samples(samples_at(source, block_numbers(source, dtype, shape), sampler, dtype), dtype, shape);
}

}  // namespace

Philox seeded_philox(const Expr& first, const Expr& second) {
  Builder& b = first.builder();
  const Expr zero(b, b.scalar(0, DType::u64));
  const Block mixed =
      blocks_at({joined(zero + 0x3ec8f720, zero + 0x02461e29), first.to(DType::u64), second.to(DType::u64)}, zero);
  return {joined(mixed[0], mixed[1]), zero, joined(mixed[2], mixed[3])};
}

Expr random_bits(const Philox& source, DType dtype, const Shape& shape) {
  require(is_integer(dtype) && size_of(dtype) >= 4, "random bits cannot be drawn as {}", dtype);
  return draw(source, bits, dtype, shape);
}

Expr random_uniform(const Philox& source, DType dtype, const Shape& shape) {
  return draw(source, uniforms, dtype, shape);
}

Expr random_normal(const Philox& source, DType dtype, const Shape& shape) {
  return draw(source, normals, dtype, shape);
}

Expr random_truncated_normal(const Philox& source, DType dtype, const Shape& shape) {
  // Each group of results has a stretch of the stream to itself, and takes the first samples there that fit.
  // Too few of 20 fit less than once in 10^19 groups.
  constexpr int64_t candidates = 20;
  constexpr double blocks_reserved_per_result = 64;
  Builder& b = source.key.builder();
  const int64_t group = samples_per_block(dtype);
  const Expr starts =
      block_numbers(source, dtype, shape, 1) * (blocks_reserved_per_result * static_cast<double>(group));
  const Expr samples = samples_at(source, starts + counting(b, DType::u64, candidates / group), normals, dtype)
                           .reshaped({starts.shape().front(), 1, candidates});
  const Expr fits = abs(samples) < 2;
  const Expr rank(b, cumulative(b, Combine::add, fits.to(DType::i32), -1, {.exclusive = true}));
  const Expr taken = where(fits && rank == counting(b, DType::i32, group, 1), samples, 0);
  return first_samples(taken.reduced(Fn::add, {-1}), dtype, shape);
}

Expr random_classes(const Philox& source, const Expr& logits, const Dim& count) {
  Builder& b = logits.builder();
  const Expr wide = logits.to(DType::f64);
  const Expr finite = where(abs(wide) < INFINITY, wide, -INFINITY);
  const Expr totals(b, cumulative(b, Combine::add, exp(finite - finite.reduced(Fn::max, {1})), 1));
  const Expr targets = random_uniform(source, DType::f64, {logits.shape()[0], count});
  return {b, searchsorted(b, totals, targets * totals.part(1, logits.shape()[1] - 1), /*after_equal=*/true)};
}

Expr uniform_pairs_at(const Philox& source, const Expr& offsets) {
  return samples_at(source, offsets, uniforms, DType::f64);
}

Expr normal_pairs_at(const Philox& source, const Expr& offsets) {
  return samples_at(source, offsets, normals, DType::f64);
}

}  // namespace ingot
