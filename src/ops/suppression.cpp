#include "ops/suppression.hpp"

#include <limits>

#include "ops/ordering.hpp"
#include "ops/ordering_math.hpp"

namespace ingot {
namespace {

/// The last whole number before float32 starts to skip some.
constexpr int64_t max_soft_boxes = int64_t{1} << 24;

std::vector<std::pair<int, float>> keep_best(const ordering::Boxes& boxes, int64_t most) {
  std::vector<std::pair<int, float>> kept;
  std::vector<float> scores(boxes.scores, boxes.scores + boxes.count);
  while (std::ssize(kept) < most) {
    int best = -1;
    for (int i = 0; i < boxes.count; ++i) {
      const bool is_in = scores[i] > boxes.score_floor;
      if (is_in && (best < 0 || boxes.priority(scores[i], i) > boxes.priority(scores[best], best))) best = i;
    }
    if (best < 0) break;
    kept.emplace_back(best, std::exchange(scores[best], boxes.score_floor));
    for (int i = 0; i < boxes.count; ++i) {
      if (scores[i] > boxes.score_floor) scores[i] = boxes.lowered(scores[i], i, best);
    }
  }
  return kept;
}

}  // namespace

Type Suppress::infer(const Inference& in) const {
  const Shape& boxes = in[0].shape;
  const Shape& scores = in[1].shape;
  require(boxes.size() == 4 && scores.size() == 3 && most.size() == 1, "the boxes {} do not fit the scores {}", in[0],
          in[1]);
  for (size_t i = 0; i < std::max(in.inputs.size(), sigma_input); ++i) {
    require(in[i].dtype == DType::f32 && (i < 2 || in[i].rank() == 0), "{} cannot be operand {} of a suppression",
            in[i], i);
  }
  in.checks.equal(boxes[0], scores[0], "there are boxes for {} images, but scores for {}");
  in.checks.non_negative(max(1 - boxes[1], min(boxes[1] - scores[1], scores[1] - boxes[1])),
                         "there are boxes for {} classes, but scores for {}", {boxes[1], scores[1]});
  in.checks.non_negative(boxes[1] - min(scores[1], 1), "there are scores for {} classes, but no boxes", {scores[1]});
  in.checks.equal(boxes[2], scores[2], "there are {} boxes, but {} scores");
  in.checks.equal(boxes[3], has_overlaps ? scores[2] : 4, "a box is described by {} numbers, not {}");
  in.checks.non_negative(most.front(), "the number of boxes to keep is {}, but cannot be negative", most);
  if (in.inputs.size() <= sigma_input) return {DType::i32, {scores[0], scores[1], most.front()}};
  in.checks.non_negative(max_soft_boxes - scores[2], "{} boxes are too many for soft suppression", {scores[2]});
  return {DType::f32, {scores[0], scores[1], most.front(), 2}};
}

Tensor Suppress::evaluate(const Evaluation& in) const {
  const bool is_soft = in.inputs.size() > sigma_input;
  const auto number = [&](size_t i) { return *in[i].data<float>(); };
  const ordering::Boxes first{
      in[0].data<float>(), in[1].data<float>(), static_cast<int>(in[1].shape()[2]), has_overlaps,
      number(2),           number(3),           is_soft ? number(sigma_input) : 0};
  const Ints shape = in.result_shape();
  std::vector<double> result;
  for (int64_t row = 0; row < shape[0] * shape[1]; ++row) {
    auto kept = keep_best(first.of_row(row, static_cast<int>(shape[1] / in[0].shape()[1])), shape[2]);
    kept.resize(shape[2], {-1, 0});
    for (const auto& [place, score] : kept) {
      result.push_back(place);
      if (is_soft) result.push_back(score);
    }
  }
  return Tensor::of(shape, result).cast(in.results.front().dtype);
}

Kept non_max_suppression(Builder& b, Value boxes, Value scores, const SuppressionOptions& options) {
  require(scores.rank() == 3, "the scores {} must have an axis each for images, classes and boxes", scores.type());
  const auto number = [&](Value x) { return b.reshape(b.cast(x, DType::f32), {}); };
  scores = b.cast(scores, DType::f32);
  const Value floor =
      options.score_floor ? number(options.score_floor) : b.scalar(std::numeric_limits<float>::lowest(), DType::f32);
  Values inputs = {b.cast(boxes, DType::f32), scores, number(options.overlap_limit), floor};
  const Suppress op{{min(options.most, scores.shape()[2])}, options.has_overlaps};
  if (!options.sigma || scalar_of(options.sigma) == 0.0) {
    const Value places = b.emit(op, inputs);
    return {places, b.select(b.less(places, 0), 0, take_along_last_axis(b, scores, b.max(places, 0)))};
  }
  inputs.push_back(number(options.sigma));
  const Values parts = b.split(b.emit(op, inputs), 3, {1, 1});
  return {b.cast(b.squeeze(parts[0], {3}), DType::i32), b.squeeze(parts[1], {3})};
}

}  // namespace ingot
