// Ops that take strings one at a time.
#pragma once

#include "ops/host/support.hpp"

namespace ingot {

/// Base64 uses the alphabet that is safe in URLs.
struct MapText {
  static constexpr std::string_view name = "map_text";
  static constexpr Nature nature = Nature::interpreted;
  enum class Kind : std::uint8_t {
    strip,
    lower_ascii,
    upper_ascii,
    lower_unicode,
    upper_unicode,
    to_base64,
    to_padded_base64,
    from_base64
  };
  static constexpr std::string_view kind_names[] = {"strip",         "lower_ascii", "upper_ascii",      "lower_unicode",
                                                    "upper_unicode", "to_base64",   "to_padded_base64", "from_base64"};
  Kind kind = Kind::strip;
  Fields fields() { return {{"kind", EnumField(&kind, kind_names)}}; }
  static Type infer(const Inference& in);
  Tensor evaluate(const Evaluation& in) const;
};

/// As int32.
struct StringLength {
  static constexpr std::string_view name = "string_length";
  static constexpr Nature nature = Nature::interpreted;
  bool in_characters = false;  ///< Of UTF-8, instead of bytes.
  Fields fields() { return {{"in_characters", &in_characters}}; }
  static Type infer(const Inference& in);
  Tensor evaluate(const Evaluation& in) const;
};

/// (strings, int64 starts, int64 lengths) of one shape. A negative start counts from the back, and a negative length
/// takes the rest.
struct Substring {
  static constexpr std::string_view name = "substring";
  static constexpr Nature nature = Nature::interpreted;
  bool in_characters = false;
  Fields fields() { return {{"in_characters", &in_characters}}; }
  static Type infer(const Inference& in);
  Tensor evaluate(const Evaluation& in) const;
};

/// (a, b), where `b` has the shape of `a` or is a scalar.
struct EqualStrings {
  static constexpr std::string_view name = "equal_strings";
  static constexpr Nature nature = Nature::interpreted;
  static Fields fields() { return {}; }
  static Type infer(const Inference& in);
  static Tensor evaluate(const Evaluation& in);
};

}  // namespace ingot
