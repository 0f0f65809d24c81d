// Ops that cut strings apart and put them together.
#pragma once

#include "ops/host/support.hpp"

namespace ingot {

/// (strings[n], separator) gives rows of pieces; see RowsResult.
/// At `any_byte` of the separator, and into single bytes if that is empty; or at the `whole` separator, and at runs of
/// white space if that is empty.
struct SplitStrings {
  static constexpr std::string_view name = "split_strings";
  static constexpr Nature nature = Nature::interpreted;
  enum class Rule : std::uint8_t { any_byte, whole };
  static constexpr std::string_view rule_names[] = {"any_byte", "whole"};
  Rule rule = Rule::whole;
  bool skips_empty = false;  ///< Only at any byte.
  int64_t max_splits = -1;   ///< Only at the whole separator, and only if not negative.
  Shape defines = {};
  Fields fields() {
    return {{"rule", EnumField(&rule, rule_names)},
            {"skips_empty", &skips_empty},
            {"max_splits", &max_splits},
            {"defines", &defines}};
  }
  Types infer(const Inference& in) const;
  Tensors evaluate(const Evaluation& in) const;
};

/// Joins along the last axis.
struct JoinStrings {
  static constexpr std::string_view name = "join_strings";
  static constexpr Nature nature = Nature::interpreted;
  std::string separator;
  Fields fields() { return {{"separator", &separator}}; }
  static Type infer(const Inference& in);
  Tensor evaluate(const Evaluation& in) const;
};

/// (strings[n, m], int64 ids[n]) gives [count, m]: each row joins the rows that have its id.
struct JoinSegments {
  static constexpr std::string_view name = "join_segments";
  static constexpr Nature nature = Nature::interpreted;
  std::string separator;
  Shape count;  ///< One size.
  Fields fields() { return {{"separator", &separator}, {"count", &count}}; }
  Type infer(const Inference& in) const;
  Tensor evaluate(const Evaluation& in) const;
};

/// (tokens[n], int64 splits) gives rows of n-grams, of each width in turn; see RowsResult.
struct NGrams {
  static constexpr std::string_view name = "ngrams";
  static constexpr Nature nature = Nature::interpreted;
  std::string separator;
  Ints widths;
  std::string left_pad;
  std::string right_pad;
  int64_t pad_width = 0;          ///< If negative, one less than the n-gram's width.
  bool keeps_short_rows = false;  ///< A row too short for any n-gram gives one of all its tokens.
  Shape defines = {};
  Fields fields() {
    return {{"separator", &separator}, {"widths", &widths},       {"left_pad", &left_pad},
            {"right_pad", &right_pad}, {"pad_width", &pad_width}, {"keeps_short_rows", &keeps_short_rows},
            {"defines", &defines}};
  }
  Types infer(const Inference& in) const;
  Tensors evaluate(const Evaluation& in) const;
};

}  // namespace ingot
