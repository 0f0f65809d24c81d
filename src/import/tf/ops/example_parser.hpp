// Adds the ops that parse a vector of examples, or a scalar, whose results then lack the batch axis.
#pragma once

#include "ops/builder.hpp"

namespace ingot::tf {

struct Feature {
  std::string key;
  DType dtype = DType::f32;
  DType splits_type = DType::i64;  ///< Of a ragged one.
  Ints shape = {};                 ///< Of a dense one. A leading -1 is the number of steps, which are padded.
  Value fallback = {};             ///< Of a dense one that is not a list.
  bool is_required = false;        ///< Of a dense list.
};

struct Features {
  std::vector<Feature> sparse;
  std::vector<Feature> dense;
  std::vector<Feature> ragged;
};

/// The outputs of TensorFlow's parsing ops, in their order. `lists` are those of a sequence example.
Values parse_features(Builder& b, Value serialized, const Features& features, const Features& lists = {});

}  // namespace ingot::tf
