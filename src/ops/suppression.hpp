// Non-max suppression.
#pragma once

#include "ops/builder.hpp"

namespace ingot {

/// For each image and class, keeps the box with the best score, drops those that overlap it by more than the limit, and
/// repeats. Only scores above the floor count, and of equal ones the earlier wins.
///
/// The inputs are float32: boxes [images, classes or 1, count, 4], scores [images, classes, count], the overlap limit,
/// and the score floor. With `has_overlaps`, a matrix [count, count] stands for the boxes.
/// The result is int32 [images, classes, most]: the places of the kept boxes in order, and then -1.
///
/// A fifth input is sigma. If that is positive, a score is multiplied by exp(-overlap^2 / (2 sigma)) instead.
/// The result is then float32 [images, classes, most, 2]: each place with its final score, and then -1 with 0.
struct Suppress {
  static constexpr std::string_view name = "suppress";
  static constexpr size_t sigma_input = 4;
  Shape most = {0};  ///< One size.
  bool has_overlaps = false;
  Fields fields() { return {{"most", &most}, {"has_overlaps", &has_overlaps}}; }
  Type infer(const Inference& in) const;
  Tensor evaluate(const Evaluation& in) const;
};

struct SuppressionOptions {
  Dim most;
  Value overlap_limit;
  Value score_floor = {};  ///< Without one, any finite score counts.
  Value sigma = {};
  bool has_overlaps = false;
};

/// Both are [images, classes, min(most, count)].
struct Kept {
  Value places;  ///< int32, padded with -1.
  Value scores;  ///< float32, padded with 0.
};

/// Builds a Suppress from operands of any floating type.
Kept non_max_suppression(Builder& b, Value boxes, Value scores, const SuppressionOptions& options);

}  // namespace ingot
