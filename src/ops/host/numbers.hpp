// Between numbers and strings.
#pragma once

#include "ops/host/support.hpp"

namespace ingot {

/// As printf would, with this flag, width and precision; a negative one is left out. Floats take the `notation`.
struct PrintNumbers {
  static constexpr std::string_view name = "print_numbers";
  static constexpr Nature nature = Nature::interpreted;
  enum class Kind : std::uint8_t { fixed, scientific, shortest };
  static constexpr std::string_view notation_names[] = {"fixed", "scientific", "shortest"};
  std::string flag;
  int64_t width = -1;
  int64_t precision = -1;
  Kind notation = Kind::fixed;
  Fields fields() {
    return {{"flag", &flag},
            {"width", &width},
            {"precision", &precision},
            {"notation", EnumField(&notation, notation_names)}};
  }
  Type infer(const Inference& in) const;
  Tensor evaluate(const Evaluation& in) const;
};

/// White space around a number is allowed.
struct ParseNumbers {
  static constexpr std::string_view name = "parse_numbers";
  static constexpr Nature nature = Nature::interpreted;
  DType dtype = DType::f32;
  Fields fields() { return {{"dtype", &dtype}}; }
  Type infer(const Inference& in) const;
  Tensor evaluate(const Evaluation& in) const;
};

/// Reads the bytes of each string as a vector along a new last axis. The size of that is either fixed, which cuts the
/// strings or pads them with zeros, or else the one of `defines`, and then they must be equally long.
struct DecodeRaw {
  static constexpr std::string_view name = "decode_raw";
  static constexpr Nature nature = Nature::interpreted;
  DType dtype = DType::u8;
  bool is_big_endian = false;
  Shape size;  ///< One size.
  Shape defines = {};
  Fields fields() {
    return {{"dtype", &dtype}, {"is_big_endian", &is_big_endian}, {"size", &size}, {"defines", &defines}};
  }
  Type infer(const Inference& in) const;
  Tensor evaluate(const Evaluation& in) const;
};

/// One string that shows a whole tensor in nested brackets, as tf.print does.
struct PrintTensor {
  static constexpr std::string_view name = "print_tensor";
  static constexpr Nature nature = Nature::interpreted;
  int64_t edge_items = 3;  ///< How many to show at each end of an axis; all, if negative.
  Fields fields() { return {{"edge_items", &edge_items}}; }
  static Type infer(const Inference& in);
  Tensor evaluate(const Evaluation& in) const;
};

/// Stores the number that `text` spells as element `i` of `numbers`. False if it spells none of that type.
bool parse_number(std::string_view text, Tensor& numbers, int64_t i);

}  // namespace ingot
