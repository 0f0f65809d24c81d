// The order of strings, as numbers that kernels can sort.
#pragma once

#include "ir/graph.hpp"

namespace ingot {

/// For each string, the int64 count of the tensor's strings that come before it, byte by byte.
struct RankStrings {
  static constexpr std::string_view name = "rank_strings";
  static constexpr Nature nature = Nature::interpreted;
  static Fields fields() { return {}; }
  static Type infer(const Inference& in);
  static Tensor evaluate(const Evaluation& in);
};

}  // namespace ingot
