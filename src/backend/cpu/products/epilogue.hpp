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

  Finisher(const RowKernel& kernel, std::vector<Source> sources) : kernel_(&kernel), sources_(std::move(sources)) {}

  /// Returns whether a value overflowed float16.
  bool operator()(const Operands& operands, Rows sums, int64_t row, int64_t rows, int64_t column,
                  int64_t columns) const {
    std::array<Rows, RowKernel::max_streams> streams;
    Rows* stream = streams.data();
    for (const Source& source : sources_) {
      const int64_t offset = source.offset + row * source.row_step + column * source.column_step;
      *stream++ = source.of == Access::Of::product
                      ? sums
                      : Rows{start_of(source.of, source.input, operands) + offset, source.row_step};
    }
    return (*kernel_)(streams.data(), rows, columns);
  }

  /// Lists where `row` starts in each operand that has rows of its own, and returns the end of the list.
  Rows* list_rows(const Operands& operands, int64_t row, Rows* list) const {
    for (const Source& source : sources_) {
      if (source.row_step <= 0 || source.column_step == 0) continue;
      *list++ = {start_of(source.of, source.input, operands) + source.offset + row * source.row_step, source.row_step};
    }
    return list;
  }

  double cycles_per_element() const { return kernel_->cycles_per_element(); }

 private:
  const RowKernel* kernel_;
  std::vector<Source> sources_;
};

/// What follows a convolution, a product or a pool in its step.
class Epilogue {
 public:
  /// Whether the anchor will use `plan`, or only `after`.
  enum class Use : std::uint8_t { in_blocks, after };

  Epilogue(const Step& step, const StepFormat& format, Use use);

  /// Plans the whole step, given how to plan its anchor.
  Launch plan(const Bindings& bindings, const std::function<Launch(const Finisher&)>& plan_anchor) const;
  /// The same for a launch that writes all its sums to its output.
  Launch after(Launch anchor, const Bindings& bindings) const;

 private:
  Type sums_;
  size_t input_count_;
  bool works_in_place_;
  bool is_empty_;
  std::optional<RowLoop> fused_;
  std::optional<RowKernel> copy_;
  std::optional<Loops> separate_;
};

}  // namespace ingot::cpu
