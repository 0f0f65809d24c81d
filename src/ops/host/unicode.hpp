// Between UTF-8 and code points.
#pragma once

#include "ops/host/support.hpp"

namespace ingot {

/// Reads UTF-8. Malformed bytes come out as `malformed`, once for each longest start of a valid sequence.
class Utf8Reader {
 public:
  static constexpr std::int32_t malformed = -1;
  explicit Utf8Reader(std::string_view text) : text_(text) {}
  bool done() const { return offset_ == text_.size(); }
  size_t offset() const { return offset_; }
  std::int32_t next();

 private:
  std::string_view text_;
  size_t offset_ = 0;
};

/// With Unicode's full mappings, in no particular language.
void append_lower_case(std::string_view text, std::string& out);
void append_upper_case(std::string_view text, std::string& out);

/// What becomes of something that is no character.
enum class BadText : std::uint8_t { strict, replace, ignore };
constexpr std::string_view errors_names[] = {"strict", "replace", "ignore"};

/// (strings[n]) gives the int32 code points, the int64 splits of their rows, and the int64 offset of each in its
/// string.
struct DecodeUnicode {
  static constexpr std::string_view name = "decode_unicode";
  static constexpr Nature nature = Nature::interpreted;
  BadText errors = BadText::replace;
  int64_t replacement = 0xfffd;
  bool replaces_controls = false;
  Shape defines = {};
  Fields fields() {
    return {{"errors", EnumField(&errors, errors_names)},
            {"replacement", &replacement},
            {"replaces_controls", &replaces_controls},
            {"defines", &defines}};
  }
  Types infer(const Inference& in) const;
  Tensors evaluate(const Evaluation& in) const;
};

/// (int32 code points[n], int64 splits) gives a string for each row.
struct EncodeUnicode {
  static constexpr std::string_view name = "encode_unicode";
  static constexpr Nature nature = Nature::interpreted;
  enum class Encoding : std::uint8_t { utf8, utf16_be, utf32_be };
  static constexpr std::string_view encoding_names[] = {"utf8", "utf16_be", "utf32_be"};
  Encoding encoding = Encoding::utf8;
  BadText errors = BadText::replace;
  int64_t replacement = 0xfffd;
  Fields fields() {
    return {{"encoding", EnumField(&encoding, encoding_names)},
            {"errors", EnumField(&errors, errors_names)},
            {"replacement", &replacement}};
  }
  static Type infer(const Inference& in);
  Tensor evaluate(const Evaluation& in) const;
};

}  // namespace ingot
