// Random tensors. Stateless ops match TensorFlow's CPU kernels; stateful ones draw a new stream on every run.
#include "import/tf/ops/operands.hpp"
#include "import/tf/ops/sparse_tensor.hpp"
#include "import/tf/translator.hpp"
#include "ops/effects.hpp"
#include "ops/gamma.hpp"
#include "ops/ordering.hpp"
#include "ops/philox.hpp"

namespace ingot::tf {
namespace {

constexpr int64_t philox_algorithm = 1;
constexpr int64_t automatic_algorithm = 3;

/// Where a form of an op gets its stream, and the number of the first input after those that describe it.
struct Stream {
  Philox source;
  size_t next_input;
};

Stream fresh(Builder& b, TfNode& n) {
  n.waive({"seed", "seed2"});
  const auto stream = static_cast<int64_t>(std::hash<std::string_view>()(n.definition().name) % max_extent);
  const Expr zero(b, b.scalar(0, DType::u64));
  return {{{b, b.emit(Seed{stream}, {})}, zero, zero}, 1};
}

Expr word(const Expr& words, int64_t place) { return words.part(0, place).reshaped({}); }

Philox from_seed(Builder& b, TfNode& n, size_t input) {
  n.waive({"Tseed"});
  const Expr seed = operand(b, n, input).reshaped({2});
  return seeded_philox(word(seed, 0), word(seed, 1));
}

Stream seeded(Builder& b, TfNode& n) { return {from_seed(b, n, 1), 2}; }

void require_philox(const TfNode& n, size_t input) {
  const int64_t algorithm = n.constant_int(input, "the algorithm");
  if (algorithm != philox_algorithm && algorithm != automatic_algorithm) refuse("random generators other than Philox");
}

Stream keyed(Builder& b, TfNode& n) {
  require_philox(n, 3);
  const Expr counter = operand(b, n, 2, 1);
  return {{word(operand(b, n, 1, 1), 0), word(counter, 0), word(counter, 1)}, 4};
}

template <auto distribution, auto stream, DType fallback = DType::f32>
Values draw(Builder& b, TfNode& n) {
  return {distribution(stream(b, n).source, n.dtype("dtype", fallback), n.sizes(0, "the shape"))};
}

template <auto stream>
Values integers_between(Builder& b, TfNode& n) {
  n.waive({"dtype"});
  const auto [source, next_input] = stream(b, n);
  const Expr low = operand(b, n, next_input, 0);
  const DType bits = size_of(low.dtype()) == 8 ? DType::u64 : DType::u32;
  const Expr high = operand(b, n, next_input + 1, 0);
  const Shape shape = n.sizes(0, "the shape");
  require_all(b, b.broadcast_to(low < high, {min(element_count(shape), 1)}), "minval is less than maxval");
  return {low + (random_bits(source, bits, shape) % (high - low).to(bits)).to(low.dtype())};
}

template <auto stream>
Values gamma(Builder& b, TfNode& n) {
  n.waive({"dtype", "shape_dtype"});
  const auto [source, next_input] = stream(b, n);
  return {random_gamma(source, operand(b, n, next_input), n.sizes(0, "the shape"))};
}

Values key_and_counter(Builder& b, TfNode& n) {
  const Philox source = from_seed(b, n, 0);
  return {source.key.reshaped({1}), b.stack({source.counter_low, source.counter_high}, 0),
          b.scalar(philox_algorithm, DType::i32)};
}

Values categorical(Builder& b, TfNode& n, const Philox& source) {
  const Value classes = random_classes(source, operand(b, n, 0, 2), b.count_of(n.input(1)));
  return {b.cast(classes, n.dtype("output_dtype", DType::i64))};
}

Values shuffle(Builder& b, TfNode& n) {
  const Philox source = fresh(b, n).source;
  const Value x = n.input(0);
  return {x.rank() == 0 ? x : b.gather(x, argsort(b, random_bits(source, DType::i64, {x.shape().front()})), 0)};
}

/// Gives the state of a tf.random.Generator, [counter low, counter high, key], and moves the counter on.
Values read_and_skip(Builder& b, TfNode& n) {
  constexpr double blocks_reserved_per_sample = 256;
  const auto* variable = std::get_if<Variable>(&n.datum(0));
  require(variable != nullptr, "its state is not a variable");
  require_philox(n, 1);
  const Expr state = operand(b, n, 0).reshaped({3});
  const Expr words = state.to(DType::u64);
  const Expr skipped = operand(b, n, 2).reshaped({}).to(DType::u64) * blocks_reserved_per_sample;
  const Expr low = word(words, 0) + skipped;
  const Value next = b.stack({low, word(words, 1) + (low < skipped).to(DType::u64), word(words, 2)}, 0);
  n.translator().variables.assign(*variable, b.cast(next, state.dtype()));
  return {state};
}

constexpr TfOp rows[] = {
    {"Multinomial", [](Builder& b, TfNode& n) { return categorical(b, n, fresh(b, n).source); }},
    {"RandomShuffle", shuffle},
    {"RandomStandardNormal", draw<random_normal, fresh>},
    {"RandomUniform", draw<random_uniform, fresh>},
    {"RandomUniformInt", integers_between<fresh>},
    {"RngReadAndSkip", read_and_skip},
    {"StatelessMultinomial", [](Builder& b, TfNode& n) { return categorical(b, n, from_seed(b, n, 2)); }},
    {"StatelessRandomGammaV2", gamma<seeded>},
    {"StatelessRandomGammaV3", gamma<keyed>},
    {"StatelessRandomGetAlg", [](Builder& b, TfNode&) -> Values { return {b.scalar(philox_algorithm, DType::i32)}; }},
    {"StatelessRandomGetKeyCounter", key_and_counter, "key counter"},
    {"StatelessRandomGetKeyCounterAlg", key_and_counter, "key counter alg"},
    {"StatelessRandomNormal", draw<random_normal, seeded>},
    {"StatelessRandomNormalV2", draw<random_normal, keyed>},
    {"StatelessRandomUniform", draw<random_uniform, seeded>},
    {"StatelessRandomUniformFullInt", draw<random_bits, seeded, DType::u64>},
    {"StatelessRandomUniformFullIntV2", draw<random_bits, keyed, DType::u64>},
    {"StatelessRandomUniformInt", integers_between<seeded>},
    {"StatelessRandomUniformIntV2", integers_between<keyed>},
    {"StatelessRandomUniformV2", draw<random_uniform, keyed>},
    {"StatelessTruncatedNormal", draw<random_truncated_normal, seeded>},
    {"StatelessTruncatedNormalV2", draw<random_truncated_normal, keyed>},
    {"TruncatedNormal", draw<random_truncated_normal, fresh>},
};

}  // namespace

std::span<const TfOp> random_ops() { return rows; }

}  // namespace ingot::tf
