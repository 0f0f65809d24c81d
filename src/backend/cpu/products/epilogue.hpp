#pragma once

#include <array>

#include "backend/cpu/loop_kernel.hpp"
#include "backend/cpu/row_loop.hpp"

namespace ingot::cpu {

/// Takes blocks of an anchor's sums, while they are in cache, to the step's output. That is seen as a matrix whose
/// columns are its last axis.
class Finisher {
 public:
  struct Source {
    Access::Of of;
    size_t input;
    int64_t offset;
    int64_t row_step;
    int64_t column_step;
  };

  Finisher(const RowLoop& loop, std::vector<Source> sources) : loop_(&loop), sources_(std::move(sources)) {}

  /// For an anchor whose own code computes the formula.
  const Formula& formula() const { return loop_->formula; }
  const std::uint32_t* constants() const { return loop_->kernel.constants(); }
  void list_streams(const Operands& operands, Rows sums, int64_t row, int64_t column, Rows* list) const {
    for (const Source& source : sources_) {
      const int64_t offset = source.offset + row * source.row_step + column * source.column_step;
      *list++ = source.of == Access::Of::product
                    ? sums
                    : Rows{start_of(source.of, source.input, operands) + offset, source.row_step};
    }
  }

  /// Returns whether a value overflowed float16.
  bool operator()(const Operands& operands, Rows sums, int64_t row, int64_t rows, int64_t column,
                  int64_t columns) const {
    std::array<Rows, RowKernel::max_streams> streams;
    list_streams(operands, sums, row, column, streams.data());
    return loop_->kernel(streams.data(), rows, columns);
  }

  /// Lists where `row` starts in each operand that has rows of its own, and returns the end of the list.
  Rows* list_rows(const Operands& operands, int64_t row, Rows* list) const {
    for (const Source& source : sources_) {
      if (source.row_step <= 0 || source.column_step == 0) continue;
      *list++ = {start_of(source.of, source.input, operands) + source.offset + row * source.row_step, source.row_step};
    }
    return list;
  }

  double cycles_per_element() const { return loop_->kernel.cycles_per_element(); }

 private:
  const RowLoop* loop_;
  std::vector<Source> sources_;
};

/// What follows a convolution, a product or a pool in its step.
class Epilogue {
 public:
  /// `can_fuse` tells whether the anchor can take a formula. Without it, there is only `after`.
  Epilogue(const Step& step, const StepFormat& format, const std::function<bool(const Formula&)>& can_fuse = {});

  /// The formulas that a Finisher may have: the whole epilogue's first, if it is among them.
  std::vector<const Formula*> formulas() const;

  /// Plans the whole step, given how to plan its anchor.
  Launch plan(const Bindings& bindings, const std::function<Launch(const Finisher&)>& plan_anchor) const;
  /// The same for a launch that writes all its sums to its output.
  Launch after(Launch anchor, const Bindings& bindings) const;

 private:
  Type sums_;
  size_t input_count_;
  bool works_in_place_;
  bool is_empty_;
  std::optional<FixedLookups> lookups_;  ///< Of `fused_`.
  std::optional<RowLoop> fused_;
  std::optional<RowLoop> copy_;
  std::optional<CompiledLoop> separate_;
};

}  // namespace ingot::cpu
