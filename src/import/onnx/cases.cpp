#include "import/onnx/cases.hpp"

#include <algorithm>

#include "ops/control_flow.hpp"
#include "ops/effects.hpp"

namespace ingot::onnx {
namespace {

constexpr size_t max_cases = 128;

std::vector<Ints> importable_cases(Builder& b, const std::vector<Ints>& cases,
                                   const std::function<Values(const Ints&)>& import) {
  require(!cases.empty(), "its operand has no possible value");
  std::vector<Ints> kept;
  for (const Ints& answer : cases) {
    try {
      Graph scratch;
      b.inside(scratch, [&] { import(answer); });
      kept.push_back(answer);
    } catch (const Error&) {
      if (kept.empty() && &answer == &cases.back()) throw;
    }
  }
  return kept;
}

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

Values branch_on(Builder& b, const Undecided& undecided, const std::function<Values(const Ints&)>& import) {
  const std::vector<Ints> cases = importable_cases(b, undecided.cases, import);
  const Value given = b.cast(b.reshape(undecided.operand, {-1}), DType::i64);
  Values matches;
  for (const Ints& answer : cases) {
    const Value wanted = b.constant(Tensor::of({std::ssize(answer)}, answer));
    matches.push_back(b.reduce(Fn::min, b.equal(given, wanted), {0}, false));
  }
  b.emit(Assert{"this node's axes or options must suit its input"},
         {b.reduce(Fn::max, b.stack(matches, 0), {0}, false)});
  const std::function<Values(size_t)> from = [&](size_t i) {
    if (i + 1 == cases.size()) return import(cases[i]);
    return if_else(b, matches[i], [&] { return import(cases[i]); }, [&] { return from(i + 1); });
  };
  return from(0);
}

}  // namespace ingot::onnx
