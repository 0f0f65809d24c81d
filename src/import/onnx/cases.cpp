#include "import/onnx/cases.hpp"

#include <algorithm>

#include "import/onnx/branches.hpp"

namespace ingot::onnx {
namespace {

constexpr size_t max_cases = 128;

}  // namespace

std::vector<Ints> possible_axes(int64_t count, size_t rank, bool is_ordered) {
  require(std::cmp_less_equal(count, rank), "a tensor of rank {} does not have {} axes", rank, count);
  std::vector<Ints> cases;
  std::vector<bool> is_picked(rank);
  std::fill_n(is_picked.begin(), count, true);
  do {
    Ints axes = first_integers(rank);
    std::erase_if(axes, [&](int64_t axis) { return !is_picked[axis]; });
    do {
      if (cases.size() == max_cases) {
        throw Error({.cause = format("its axes are not known until the model runs, and there are more than {} ways to "
                                     "pick {} of {}",
                                     max_cases, count, rank),
                     .fix = "export the model with constant axes"});
      }
      cases.push_back(axes);
    } while (is_ordered && std::next_permutation(axes.begin(), axes.end()));
  } while (std::prev_permutation(is_picked.begin(), is_picked.end()));
  return cases;
}

Data branch_on(Builder& b, const Undecided& undecided, const std::function<Data(const Ints&)>& import) {
  const std::vector<Ints>& cases = undecided.cases;
  require(!cases.empty(), "its operand has no possible value");
  Ints table;
  for (const Ints& answer : cases) table.insert(table.end(), answer.begin(), answer.end());
  const Value wanted = b.constant(Tensor::of({std::ssize(cases), std::ssize(cases.front())}, table));
  const Value given = b.cast(b.reshape(undecided.operand, {std::ssize(cases.front())}), DType::i64);
  const Value matches = b.reduce(Fn::min, b.equal(given, wanted), {1}, false);
  const Value numbers = b.select(matches, b.iota(DType::i64, matches.shape()), -1);
  const Dim number = b.sizes_of(b.reduce(Fn::max, numbers, {0}, false)).front();
  b.checks.non_negative(number, "the axes or options that it is given do not suit its input", {});

  const std::function<Data(int64_t, int64_t)> among = [&](int64_t first, int64_t end) {
    if (end - first == 1) return import(cases[first]);
    const int64_t middle = (first + end) / 2;
    return fork(
        b, b.less(b.size_value(number, DType::i64), b.size_value(middle, DType::i64)),
        [&] { return among(first, middle); }, [&] { return among(middle, end); });
  };
  return among(0, std::ssize(cases));
}

}  // namespace ingot::onnx
