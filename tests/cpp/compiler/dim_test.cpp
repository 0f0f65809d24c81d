#include "ir/dim.hpp"

#include <gtest/gtest.h>

#include <cmath>
#include <random>

namespace ingot {
namespace {

TEST(Dim, EqualExpressionsHaveOneForm) {
  const Dim h = Dim::symbol("h");
  const Dim w = Dim::symbol("w");
  EXPECT_EQ((h + w) * (h - w), h * h - w * w);
  EXPECT_EQ((6 * h + 3) / 3, 2 * h + 1);
  EXPECT_EQ(ceil_div(ceil_div(h, 2), 2), ceil_div(h, 4));
  EXPECT_EQ((h + 1) * w * 8 / ((h + 1) * 2), 4 * w);
  EXPECT_EQ(min(h, int64_t{1} << 40), h);
  EXPECT_EQ(max(h % 4, 3), Dim(3));
  EXPECT_EQ(broadcast(broadcast(h, w), w), broadcast(w, h));
  EXPECT_EQ((2 * h + (w + 1) / 2 - 1).text(), "floordiv(w + 1, 2) + 2*h - 1");
}

TEST(Dim, BroadcastsWithoutANewSizeWhereOneOnlyFollowsTheOther) {
  const Dim n = Dim::symbol("n");
  const Dim m = Dim::symbol("m");
  EXPECT_EQ(broadcast(min(n, 512), n), n);
  EXPECT_EQ(broadcast(4 * n, m), 4 * n);
  EXPECT_EQ(broadcast(min(n, m), n).evaluate({{"n", 1}, {"m", 0}}), 0);
}

TEST(Dim, FindsStrides) {
  const Dim i = Dim::symbol("i");
  const Dim n = Dim::symbol("n");
  EXPECT_EQ((3 * n * i + n / 2).stride_of(i), 3 * n);
  EXPECT_EQ((i / 2).stride_of(i), std::nullopt);
  EXPECT_EQ((i * i).stride_of(i), std::nullopt);
}

TEST(Dim, RefusesOverflow) { EXPECT_THROW(Dim(int64_t{1} << 40) * (int64_t{1} << 40), Error); }

/// A random expression, beside the number that plain arithmetic gives for it.
struct Sample {
  Dim dim;
  int64_t value;
};

class Sampler {
 public:
  int64_t between(int64_t low, int64_t high) { return std::uniform_int_distribution(low, high)(random_); }

  Sample expression(const Bindings& bindings, int depth) {
    if (depth == 0) {
      const int64_t number = between(-9, 9);
      const std::string name(1, static_cast<char>('a' + between(0, 2)));
      if (between(0, 2) == 0) return {number, number};
      return {Dim::symbol(name, {name == "a" ? -20 : 0, 20}), bindings.at(name)};
    }
    const auto [a, x] = expression(bindings, depth - 1);
    const auto [b, y] = expression(bindings, static_cast<int>(between(0, depth - 1)));
    const auto quotient =
        static_cast<int64_t>(y == 0 ? 0 : std::floor(static_cast<double>(x) / static_cast<double>(y)));
    switch (between(0, y == 0 ? 4 : 7)) {
      case 0: return {a + b, x + y};
      case 1: return {a - b, x - y};
      case 2: return {a * b, x * y};
      case 3: return {min(a, b), std::min(x, y)};
      case 4: return {max(a, b), std::max(x, y)};
      case 5: return {a % b, x - quotient * y};
      default: return {a / b, quotient};
    }
  }

 private:
  std::mt19937_64 random_{7};
};

TEST(Dim, AgreesWithPlainArithmetic) {
  Sampler sampler;
  for (int round = 0; round < 30000; ++round) {
    const Bindings bindings = {
        {"a", sampler.between(-20, 20)}, {"b", sampler.between(0, 20)}, {"c", sampler.between(0, 20)}};
    const auto [dim, value] = sampler.expression(bindings, 3);
    SCOPED_TRACE(format("{} at {}", dim, bindings));
    ASSERT_EQ(dim.evaluate(bindings), value);
    ASSERT_EQ(dim.bind({{"b", bindings.at("b")}}).evaluate(bindings), value);
    ASSERT_LE(dim.bounds().low, value);
    ASSERT_GE(dim.bounds().high, value);
  }
}

}  // namespace
}  // namespace ingot
