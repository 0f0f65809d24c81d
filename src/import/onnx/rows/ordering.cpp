// Ops that rank elements, accumulate along an axis, or pick out a number of elements that the data decides.
#include "ops/ordering.hpp"

#include "import/onnx/table.hpp"
#include "ops/coordinates.hpp"
#include "ops/suppression.hpp"

namespace ingot::onnx {
namespace {

Values top_k_of(Builder& b, OnnxNode& n) {
  n.waive("sorted");  // Without it any order will do.
  const Value k = n.attr_or_input("k", 1, Since{10});
  require(bool(k), "it lacks k");
  const int64_t axis = n.integer("axis", -1);
  const Ranked best = top_k(b, b.move_axis(n.input(0), axis, -1), b.count_of(k), n.flag("largest", true));
  return {b.move_axis(best.values, -1, axis), b.move_axis(b.cast(best.indices, DType::i64), -1, axis)};
}

template <Combine combine>
Values cumulate(Builder& b, OnnxNode& n) {
  const Value x = n.input(0);
  const ScanOptions options{.exclusive = n.flag("exclusive"), .reverse = n.flag("reverse")};
  const Ints axes = n.axis_list(n.input(1), x.rank());
  require(axes.size() == 1, "it takes one axis, not {}", axes.size());
  return {cumulative(b, combine, x, axes.front(), options)};
}

/// Input 0, flattened if the node names no axis.
Value along_axis_or_flat(Builder& b, OnnxNode& n) {
  const Value x = n.input(0);
  return n.optional_attr<int64_t>("axis") ? x : b.reshape(x, {element_count(x.shape())});
}

Values compress(Builder& b, OnnxNode& n) {
  const Value x = along_axis_or_flat(b, n);
  const int64_t axis = normalized_axis(n.integer("axis", 0), x.rank());
  const Value condition = b.slice(n.input(1), {{.stop = x.shape()[axis]}});
  return {b.gather(x, nonzero_places(b, condition), axis)};
}

Values unique_slices(Builder& b, OnnxNode& n) {
  const int64_t axis = n.integer("axis", 0);
  Unique found = unique(b, b.move_axis(along_axis_or_flat(b, n), axis, 0));
  if (n.flag("sorted", true)) {
    const std::span sizes(found.values.shape());
    const Value order = argsort_rows(b, b.reshape(found.values, {sizes.front(), element_count(sizes.subspan(1))}));
    for (Value* each : {&found.values, &found.first_places, &found.counts}) *each = b.gather(*each, order, 0);
    found.inverse = b.gather(argsort(b, order), found.inverse, 0);
  }
  const auto wide = [&](Value x) { return b.cast(x, DType::i64); };
  return {b.move_axis(found.values, 0, axis), wide(found.first_places), wide(found.inverse), wide(found.counts)};
}

Value corners_of(Builder& b, Value centres_and_sizes) {
  const Values parts = b.split(centres_and_sizes, -1, {2, 2});
  const Value half = b.mul(parts[1], 0.5);
  return b.concat({b.sub(parts[0], half), b.add(parts[0], half)}, -1);
}

/// One row of image, class and box for each box that is kept.
Values suppression(Builder& b, OnnxNode& n) {
  const Value boxes = n.flag("center_point_box") ? corners_of(b, n.input(0)) : n.input(0);
  const Value most = n.optional_input(2);
  const Value limit = n.optional_input(3);
  const SuppressionOptions options{.most = most ? b.count_of(b.clamp(most, 0, max_extent)) : 0,
                                   .overlap_limit = limit ? limit : b.scalar(0, DType::f32),
                                   .score_floor = n.optional_input(4)};
  const Value places = non_max_suppression(b, b.unsqueeze(boxes, {1}), n.input(1), options).places;
  const Value kept = nonzero(b, b.less_equal(0, places));
  const Value box = gather_at_coordinates(b, places, coordinates_in(b, kept));
  return {b.concat({b.narrow(kept, 1, 0, 2), b.unsqueeze(b.cast(box, DType::i64), {1})}, 1)};
}

constexpr auto rows = std::to_array<OnnxOp>({
    {"Compress", compress},
    {"CumProd", cumulate<Combine::mul>},
    {"CumSum", cumulate<Combine::add>},
    {"LogCumSumExp",
     [](Builder& b, OnnxNode& n) -> Values {
       return {cumulative(b, Combine::log_add_exp, n.input(0), n.integer("axis", 0))};
     }},
    {"NonMaxSuppression", suppression},
    {"NonZero", [](Builder& b, OnnxNode& n) -> Values { return {b.transpose(nonzero(b, n.input(0)), {1, 0})}; }},
    {"TopK", top_k_of},
    {"Unique", unique_slices},
});

}  // namespace

OnnxOps ordering_ops() { return rows; }

}  // namespace ingot::onnx
