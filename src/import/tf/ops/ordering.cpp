// Ops that sort, search or accumulate along an axis, and those that pick out a number of elements that the data
// decides.
#include "ops/ordering.hpp"

#include <algorithm>
#include <cmath>

#include "import/tf/table.hpp"

namespace ingot::tf {
namespace {

Values top_k_of(Builder& b, TfNode& n) {
  // Without `sorted` any order will do.
  n.waive({"sorted", "Tk"});
  const Dim k = n.data().size() > 1 ? b.count_of(n.input(1)) : n.integer("k");
  const auto [values, indices] = top_k(b, n.input(0), k);
  return {values, b.cast(indices, n.dtype("index_type", DType::i32))};
}

Values nth_element(Builder& b, TfNode& n) {
  const Dim place = b.count_of(n.input(1));
  const Value best = top_k(b, n.input(0), place + 1, n.flag("reverse")).values;
  return {b.squeeze(b.narrow(best, -1, place, 1), {-1})};
}

/// A target that ties with the k-th counts as inside. One that is out of range, or in a row that is not finite, does
/// not.
Values in_top_k(Builder& b, TfNode& n) {
  const Value scores = n.input(0);
  require(scores.rank() == 2 && n.input(1).rank() == 1, "the targets {} do not fit {}", n.input(1).type(),
          scores.type());
  b.checks.equal(scores.shape()[0], n.input(1).shape()[0], "there are {} rows of predictions, but {} targets");
  const Value k = n.data().size() > 2 ? n.input(2) : b.size_value(n.integer("k"), DType::i64);
  const Value target = b.unsqueeze(b.cast(n.input(1), DType::i64), {1});
  const Value is_target = b.equal(target, b.iota(DType::i64, scores.shape(), 1));
  const Value own = b.reduce(Fn::add, b.select(is_target, scores, 0), {1}, true);
  const Value better = b.reduce(Fn::add, b.cast(b.less(own, scores), k.dtype()), {1}, false);
  const Value is_finite = b.reduce(Fn::min, b.less(b.apply(Fn::abs, {scores}), HUGE_VAL), {1}, false);
  return {b.min(b.min(is_finite, b.reduce(Fn::max, is_target, {1}, false)), b.less(better, k))};
}

template <Combine combine>
Values scan(Builder& b, TfNode& n) {
  return {cumulative(b, combine, n.input(0), n.constant_int(1, "the axis"),
                     {.exclusive = n.flag("exclusive"), .reverse = n.flag("reverse")})};
}

template <bool with_counts>
Values unique_of(Builder& b, TfNode& n) {
  const Ints axes = n.data().size() > 1 ? n.constant_ints(1, "the axis") : Ints();
  require(axes.size() == 1 || (axes.empty() && n.input(0).rank() == 1),
          "it needs a vector or one axis, but has {} and {}", n.input(0).type(), axes);
  const int64_t axis = axes.empty() ? 0 : axes.front();
  const DType dtype = n.dtype("out_idx", DType::i32);
  const Unique found = unique(b, b.move_axis(n.input(0), axis, 0));
  Values results = {b.move_axis(found.values, 0, axis), b.cast(found.inverse, dtype)};
  if (with_counts) results.push_back(b.cast(found.counts, dtype));
  return results;
}

Values list_difference(Builder& b, TfNode& n) {
  const Value x = n.input(0);
  const Value removed = n.input(1);
  require(x.rank() == 1 && removed.rank() == 1, "{} and {} must be vectors", x.type(), removed.type());
  const Dim start = removed.shape()[0];
  const Value first = b.narrow(first_equal_places(b, b.concat({removed, x}, 0)), 0, start, x.shape()[0]);
  const Value places = nonzero_places(b, b.less_equal(b.size_value(start, DType::i32), first));
  return {b.gather(x, places, 0), b.cast(places, n.dtype("out_idx", DType::i32))};
}

template <bool after_equal>
Values bound(Builder& b, TfNode& n) {
  return {b.cast(searchsorted(b, n.input(0), n.input(1), after_equal), n.dtype("out_type", DType::i32))};
}

Values bucketize(Builder& b, TfNode& n) {
  const std::vector<float> boundaries = n.attribute("boundaries").floats;
  require(std::ranges::is_sorted(boundaries), "the boundaries must ascend");
  // TensorFlow compares integers with the boundaries as float32.
  const Value x = n.input(0).dtype() == DType::f64 ? n.input(0) : b.cast(n.input(0), DType::f32);
  return {searchsorted(b, b.constant(Tensor::of({std::ssize(boundaries)}, boundaries).cast(x.dtype())), x, true)};
}

constexpr TfOp rows[] = {
    {"Bucketize", bucketize},
    {"Cumprod", scan<Combine::mul>},
    {"Cumsum", scan<Combine::add>},
    {"CumulativeLogsumexp", scan<Combine::log_add_exp>},
    {"InTopK", in_top_k},
    {"InTopKV2", in_top_k},
    {"ListDiff", list_difference, "out idx"},
    {"LowerBound", bound<false>},
    {"NthElement", nth_element},
    {"TopK", top_k_of, "values indices"},
    {"TopKV2", top_k_of, "values indices"},
    {"Unique", unique_of<false>, "y idx"},
    {"UniqueV2", unique_of<false>, "y idx"},
    {"UniqueWithCounts", unique_of<true>, "y idx count"},
    {"UniqueWithCountsV2", unique_of<true>, "y idx count"},
    {"UpperBound", bound<true>},
    {"Where", [](Builder& b, TfNode& n) -> Values { return {nonzero(b, n.input(0))}; }},
};

}  // namespace

std::span<const TfOp> ordering_ops() { return rows; }

}  // namespace ingot::tf
