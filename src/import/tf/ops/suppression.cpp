// Every version of non-max suppression.
#include "ops/suppression.hpp"

#include <cmath>

#include "import/tf/table.hpp"
#include "ops/coordinates.hpp"
#include "ops/ordering.hpp"

namespace ingot::tf {
namespace {

Value checked_iou_limit(Value limit) {
  const double known = scalar_of(limit).value_or(0);
  require(known >= 0 && known <= 1, "the IoU threshold is {}, but must lie in [0, 1]", known);
  return limit;
}

Value count_along_last_axis(Builder& b, Value mask) { return b.reduce(Fn::add, b.cast(mask, DType::i32), {-1}, false); }

/// Adds zeros at the end of `axis`.
Value padded_to(Builder& b, Value x, size_t axis, const Dim& size) {
  const Shape none(x.rank(), 0);
  Shape after = none;
  after[axis] = size - x.shape()[axis];
  return b.pad(x, none, after, 0);
}

struct Selected {
  Value places;
  Value scores;
  Value count;
};

/// Each version has one more input than the one before. With padding, no size depends on the data.
Selected select_boxes(Builder& b, TfNode& n, bool has_overlaps, bool is_padded) {
  n.waive({"T_threshold"});
  const Value boxes = n.input(0);
  const Value scores = n.input(1);
  require(boxes.rank() == 2 && scores.rank() == 1, "the boxes {} do not fit the scores {}", boxes.type(),
          scores.type());
  const auto optional = [&](size_t i) { return i < n.data().size() ? n.input(i) : Value(); };
  const Value limit = optional(3) ? n.input(3) : b.scalar(n.number("iou_threshold", 0.5F), DType::f32);
  require(!optional(5) || scalar_of(n.input(5)).value_or(0) >= 0, "soft_nms_sigma cannot be negative");
  const SuppressionOptions options{.most = b.count_of(n.input(2)),
                                   .overlap_limit = has_overlaps ? limit : checked_iou_limit(limit),
                                   .score_floor = optional(4),
                                   .sigma = optional(5),
                                   .has_overlaps = has_overlaps};
  const Kept kept = non_max_suppression(b, b.with_rank(boxes, 4), b.with_rank(scores, 3), options);
  const Value places = b.squeeze(kept.places, {0, 1});
  const Value count = count_along_last_axis(b, b.less_equal(0, places));
  const auto sized = [&](Value x) {
    return is_padded ? padded_to(b, x, 0, options.most) : b.narrow(x, 0, 0, b.count_of(count));
  };
  return {sized(b.max(places, 0)), sized(b.cast(b.squeeze(kept.scores, {0, 1}), scores.dtype())), count};
}

template <bool has_overlaps>
Values places_alone(Builder& b, TfNode& n) {
  return {select_boxes(b, n, has_overlaps, false).places};
}

Values places_and_count(Builder& b, TfNode& n) {
  const Selected selected = select_boxes(b, n, false, n.flag("pad_to_max_output_size"));
  return {selected.places, selected.count};
}

Values places_scores_and_count(Builder& b, TfNode& n) {
  const Selected selected = select_boxes(b, n, false, n.flag("pad_to_max_output_size"));
  return {selected.places, selected.scores, selected.count};
}

/// Suppresses within each class, and then takes the best of all classes. Of equal scores, the lower class comes first.
Values combined(Builder& b, TfNode& n) {
  require(n.input(0).rank() == 4 && n.input(1).rank() == 3, "the boxes {} do not fit the scores {}", n.input(0).type(),
          n.input(1).type());
  const Value boxes = b.transpose(n.input(0), {0, 2, 1, 3});
  const Dim most_per_class = b.count_of(n.input(2));
  const Kept kept = non_max_suppression(
      b, boxes, b.transpose(n.input(1), {0, 2, 1}),
      {.most = most_per_class, .overlap_limit = checked_iou_limit(n.input(4)), .score_floor = n.input(5)});
  const Shape& shape = kept.places.shape();
  Dim total = b.count_of(n.input(3));
  if (n.flag("pad_per_class")) total = min(total, most_per_class * shape[1]);

  const auto of_all_classes = [&](Value x) { return b.reshape(x, {shape[0], shape[1] * shape[2]}); };
  const Value contenders = of_all_classes(b.select(b.less(kept.places, 0), -HUGE_VAL, kept.scores));
  const Ranked best = top_k(b, contenders, min(total, shape[1] * shape[2]));
  const Value is_real = b.less(-HUGE_VAL, best.values);
  const Value classes = b.div(best.indices, b.size_value(shape[2], DType::i32));
  const Value places = b.max(take_along_last_axis(b, of_all_classes(kept.places), best.indices), 0);
  const Value box_sets = b.min(classes, b.size_value(boxes.shape()[1] - 1, DType::i32));
  Value corners = gather_at_coordinates(b, boxes, {b.iota(DType::i32, places.shape(), 0), box_sets, places});
  if (n.flag("clip_boxes", true)) corners = b.clamp(corners, 0, 1);

  const auto finished = [&](Value x, Value mask) { return padded_to(b, b.select(mask, x, 0), 1, total); };
  return {finished(corners, b.unsqueeze(is_real, {2})), finished(best.values, is_real),
          finished(b.cast(classes, DType::f32), is_real), count_along_last_axis(b, is_real)};
}

constexpr TfOp rows[] = {
    {"CombinedNonMaxSuppression", combined, "nmsed_boxes nmsed_scores nmsed_classes valid_detections"},
    {"NonMaxSuppression", places_alone<false>},
    {"NonMaxSuppressionV2", places_alone<false>},
    {"NonMaxSuppressionV3", places_alone<false>},
    {"NonMaxSuppressionV4", places_and_count, "selected_indices valid_outputs"},
    {"NonMaxSuppressionV5", places_scores_and_count, "selected_indices selected_scores valid_outputs"},
    {"NonMaxSuppressionWithOverlaps", places_alone<true>},
};

}  // namespace

std::span<const TfOp> suppression_ops() { return rows; }

}  // namespace ingot::tf
