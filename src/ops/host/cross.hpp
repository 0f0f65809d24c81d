// Feature crosses.
#pragma once

#include "ops/host/support.hpp"

namespace ingot {

/// For each row, every way to pick one feature from each column, with the last column changing fastest; see RowsResult.
/// Features are strings or int64. `layouts` has a letter for each column, which says what inputs it takes: D a matrix,
/// R values and int64 row splits, S values and their int64 indices[n, 2], in the order of their rows.
/// `join` gives strings. `seeded` starts its hash from the one word of `key`; `farm` and `sip` from the first feature.
struct CrossFeatures {
  static constexpr std::string_view name = "cross_features";
  static constexpr Nature nature = Nature::interpreted;
  enum class Method : std::uint8_t { join, seeded, farm, sip };
  static constexpr std::string_view method_names[] = {"join", "seeded", "farm", "sip"};
  std::string layouts;
  Shape rows;  ///< One size.
  Method method = Method::join;
  std::string separator = {};
  Ints key = {};
  int64_t buckets = 0;  ///< If 0, a hash only has to fit int64.
  Shape defines = {};
  Fields fields() {
    return {{"layouts", &layouts},     {"rows", &rows}, {"method", EnumField(&method, method_names)},
            {"separator", &separator}, {"key", &key},   {"buckets", &buckets},
            {"defines", &defines}};
  }
  Types infer(const Inference& in) const;
  Tensors evaluate(const Evaluation& in) const;
};

}  // namespace ingot
