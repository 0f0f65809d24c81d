#pragma once

#include "backend/cpu/jit/code.hpp"
#include "backend/cpu/jit/formula.hpp"

namespace ingot::cpu {

/// Where a stream starts, and how many bytes lie between its rows.
struct Rows {
  const void* first;
  std::int64_t step;
};

/// Generated code that computes a formula, in registers, at every place of some rows of any length.
class RowKernel {
 public:
  static constexpr size_t max_streams = 9;

  /// Nothing if the formula needs more streams or registers than there are.
  static std::optional<RowKernel> generate(const Formula& formula);

  /// There is at least one row. The ends of the rows are visited after their starts, so many rows should be short ones.
  /// Returns whether the formula's alarm was raised.
  bool operator()(const Rows* streams, std::int64_t rows, std::int64_t columns) const {
    return code_.call<bool>(streams, constants_.data(), rows, columns);
  }

  const std::uint32_t* constants() const { return constants_.data(); }
  /// A rough figure, for sharing out work.
  double cycles_per_element() const { return cycles_per_element_; }

 private:
  RowKernel() = default;

  Code code_;
  double cycles_per_element_ = 0;
  std::vector<std::uint32_t> constants_;  ///< Kept out of the code, which layers can then share.
};

}  // namespace ingot::cpu
