// Seeded chains of movements, broadcasts and reductions, which fuse into index arithmetic that no list of cases covers.
#include <numeric>

#include "backend/harness.hpp"

namespace ingot::test {
namespace {

constexpr int seed_count = 40;
constexpr int64_t max_elements = 100'000;

/// Works on integers, so that every answer is exact.
class RandomGraph {
 public:
  RandomGraph(Case& t, int seed) : t_(&t), b_(&t.b), random_(seed) {}

  Value make() {
    Value x = input(random_shape());
    for (int64_t ops = pick(2, 7); ops > 0; --ops) {
      const Value next = extend(x);
      if (element_count(next.shape()).value() <= max_elements) x = next;
    }
    return x;
  }

 private:
  int64_t pick(int64_t low, int64_t high) { return low + static_cast<int64_t>(random_() % (high - low + 1)); }
  Value input(const Shape& shape) { return t_->input(shape, DType::i32, {-99, 99}); }

  Shape random_shape() {
    const Ints sizes = {1, 2, 3, 4, 6, 16, 17, 40, 100, 1030, 2100};
    Shape shape(pick(1, 4));
    do {
      for (Dim& size : shape) size = sizes[pick(0, std::ssize(sizes) - 1)];
    } while (element_count(shape).value() > max_elements / 2);
    return shape;
  }

  Value regrouped(Value x) {
    int64_t rest = element_count(x.shape()).value();
    Shape shape;
    for (int tries = 0; tries < 3; ++tries) {
      const int64_t factor = std::gcd(rest, pick(2, 60));
      shape.emplace_back(factor);
      rest /= factor;
    }
    shape.insert(shape.begin() + pick(0, 3), rest);
    return b_->reshape(x, shape);
  }

  Value padded(Value x) {
    Shape before(x.rank());
    Shape after(x.rank());
    for (Shape* amounts : {&before, &after}) (*amounts)[pick(0, std::ssize(before) - 1)] = pick(0, 5);
    return b_->pad(x, before, after, static_cast<double>(pick(0, 1)));
  }

  Value extend(Value x) {
    Shape shape = x.shape();
    const int64_t axis = pick(0, std::ssize(shape) - 1);
    const int64_t size = shape[axis].value();
    switch (pick(0, 8)) {
      case 0: return b_->move_axis(x, axis, pick(0, std::ssize(shape) - 1));
      case 1: return regrouped(x);
      case 2: return padded(x);
      case 3: return b_->slice(x, {{axis, pick(0, size / 2), {}, pick(1, 3)}});
      case 4: return b_->reverse(x, {axis});
      case 5: return b_->gather(x, t_->input({pick(1, 20)}, DType::i32, {0, static_cast<double>(size - 1)}), axis);
      case 6: return b_->concat({x, b_->mul(x, 3)}, axis);
      case 7: {
        const Ints axes = {axis, pick(0, std::ssize(shape) - 1)};
        const Value folded = b_->reduce(pick(0, 1) == 0 ? Fn::add : Fn::max, x, axes, true);
        return pick(0, 1) == 0 ? folded : b_->sub(x, folded);
      }
      default:
        for (Dim& extent : shape) extent = pick(0, 1) == 0 ? 1 : extent;
        return b_->add(b_->mul(x, input(shape)), x);
    }
  }

  Case* t_;
  Builder* b_;
  std::mt19937_64 random_;
};

[[maybe_unused]] const bool added = [] {
  for (int seed = 0; seed < seed_count; ++seed) {
    add_case(format("random_graph_{}", seed), [=](Case& t) { t.matches_reference(RandomGraph(t, seed).make()); });
  }
  return true;
}();

}  // namespace
}  // namespace ingot::test
