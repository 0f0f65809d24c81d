// Parsing tf.Example and tf.SequenceExample. One op finds the encoded Feature messages, and others decode them.
// A feature that is missing is an empty message.
#pragma once

#include "ops/host/support.hpp"

namespace ingot {

/// (examples[n]) gives Features[n] for each key. Of sequence examples, it reads the context.
struct FindFeatures {
  static constexpr std::string_view name = "find_features";
  static constexpr Nature nature = Nature::interpreted;
  Tensor keys;
  Fields fields() { return {{"keys", &keys}}; }
  Types infer(const Inference& in) const;
  Tensors evaluate(const Evaluation& in) const;
};

/// (sequence examples[n]) gives the Features of one list: all in a vector, the int64 splits of that, a matrix of them
/// [n, longest], and the int64 length of each row.
struct FindFeatureList {
  static constexpr std::string_view name = "find_feature_list";
  static constexpr Nature nature = Nature::interpreted;
  std::string key;
  bool is_required = false;
  Shape defines = {};
  Fields fields() { return {{"key", &key}, {"is_required", &is_required}, {"defines", &defines}}; }
  Types infer(const Inference& in) const;
  Tensors evaluate(const Evaluation& in) const;
};

/// (Features[n], defaults) gives [n, width], in the type of the defaults. They are `width` elements, or none if the
/// feature is required.
struct DecodeFixedFeature {
  static constexpr std::string_view name = "decode_fixed_feature";
  static constexpr Nature nature = Nature::interpreted;
  std::string key;  ///< For errors.
  int64_t width = 1;
  Fields fields() { return {{"key", &key}, {"width", &width}}; }
  Type infer(const Inference& in) const;
  Tensor evaluate(const Evaluation& in) const;
};

/// (Features[n], padding) gives [n, longest, width].
struct DecodePaddedFeature {
  static constexpr std::string_view name = "decode_padded_feature";
  static constexpr Nature nature = Nature::interpreted;
  std::string key;
  int64_t width = 1;
  Shape defines = {};
  Fields fields() { return {{"key", &key}, {"width", &width}, {"defines", &defines}}; }
  Type infer(const Inference& in) const;
  Tensor evaluate(const Evaluation& in) const;
};

/// (Features[n]) gives rows of values; see RowsResult.
struct DecodeRaggedFeature {
  static constexpr std::string_view name = "decode_ragged_feature";
  static constexpr Nature nature = Nature::interpreted;
  std::string key;
  DType dtype = DType::f32;
  Shape defines = {};
  Fields fields() { return {{"key", &key}, {"dtype", &dtype}, {"defines", &defines}}; }
  Types infer(const Inference& in) const;
  Tensors evaluate(const Evaluation& in) const;
};

}  // namespace ingot
