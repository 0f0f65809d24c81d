// Records of comma-separated values.
#pragma once

#include "ops/host/support.hpp"

namespace ingot {

/// (records, a default for each column) gives each column, in the type of its default. An empty default makes the
/// column required.
struct DecodeCsv {
  static constexpr std::string_view name = "decode_csv";
  static constexpr Nature nature = Nature::interpreted;
  std::string delimiter = ",";
  bool has_quotes = true;
  std::string missing_text;  ///< Counts as an empty field.
  Ints columns;              ///< Rising. If there are none, the record has a field for each default and no more.
  Fields fields() {
    return {
        {"delimiter", &delimiter}, {"has_quotes", &has_quotes}, {"missing_text", &missing_text}, {"columns", &columns}};
  }
  Types infer(const Inference& in) const;
  Tensors evaluate(const Evaluation& in) const;
};

}  // namespace ingot
