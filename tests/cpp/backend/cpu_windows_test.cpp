// The CPU has several kernels for convolutions, each with edges of its own, so seeded windows go looking for those.
#include "backend/harness.hpp"
#include "ops/activations.hpp"
#include "ops/spatial.hpp"
#include "ops/window.hpp"

namespace ingot::test {
namespace {

class Dice {
 public:
  explicit Dice(int seed) : random_(seed) {}

  int64_t between(int64_t low, int64_t high) { return low + static_cast<int64_t>(random_() % (high - low + 1)); }
  int64_t one_of(const Ints& choices) { return choices[between(0, std::ssize(choices) - 1)]; }

 private:
  std::mt19937_64 random_;
};

void check_window(int seed) {
  Dice dice(seed);
  Case t({"cpu", false, Precision::fp32});
  const int64_t rank = dice.one_of({1, 2, 2, 2, 3});
  const bool is_plain_3x3 = rank == 2 && dice.between(0, 2) == 0;
  const int64_t groups = is_plain_3x3 ? 1 : dice.one_of({1, 1, 1, 2, 5, 19, 40});
  const int64_t channels = groups > 2 ? dice.one_of({1, 1, 2, 3, 4, 8}) : dice.one_of({1, 3, 8, 16, 17, 36, 70});
  const int64_t outputs = groups > 2 && dice.between(0, 3) > 0 ? channels : dice.one_of({1, 2, 7, 16, 24, 33, 70});
  Conv conv{{}, groups, Ints(rank, 1), dice.between(0, 2) == 0};
  Shape image = {dice.between(1, 3)};
  Ints filter = {groups * outputs};
  for (int64_t axis = 0; axis < rank; ++axis) {
    Window& window = conv.window;
    window.kernel.push_back(filter.emplace_back(is_plain_3x3 ? 3 : dice.one_of({1, 1, 2, 3, rank < 3 ? 5 : 2})));
    window.strides.push_back(is_plain_3x3 ? 1 : dice.one_of({1, 1, 2, 3}));
    window.dilations.push_back(is_plain_3x3 ? 1 : dice.one_of({1, 1, 1, 2}));
    window.pads.emplace_back(dice.one_of({0, 0, 0, 1, 1, 4, -1}));
    const int64_t output = dice.between(1, rank == 1 ? 150 : (rank == 2 ? 18 : 5));
    window.output.emplace_back(output);
    const int64_t read = (output - 1) * window.strides.back() + window.span(axis) - window.pads.back().value();
    image.emplace_back(std::max<int64_t>(read + dice.one_of({0, 0, 0, -1, -3, 2}), 1));
  }
  image.emplace_back(groups * channels);
  filter.push_back(channels);
  SCOPED_TRACE(format("seed {}: {} by {}", seed, image, filter));

  const Interval bytes{-128, 127};
  const Value x = conv.widens ? t.input(image, dice.between(0, 1) == 0 ? DType::u8 : DType::i8, bytes) : t.input(image);
  const Value sums = t.b.emit(conv, {x, conv.widens ? t.weight(filter, DType::i8, bytes) : t.weight(filter)});
  const Value biased = t.b.add(t.b.cast(sums, DType::f32), t.weight({groups * outputs}));
  t.matches_reference(
      {leaky_relu(t.b, t.b.add(biased, t.input(sums.shape())), 0.5), t.b.emit(Pool{Fn::max, conv.window}, {x})});
}

TEST(Cpu, SeededWindowsMatchTheReference) {
  for (int seed = 0; seed < 300; ++seed) check_window(seed);
}

}  // namespace
}  // namespace ingot::test
