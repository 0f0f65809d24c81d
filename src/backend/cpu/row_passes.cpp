#include "backend/cpu/row_passes.hpp"

#include <array>
#include <map>

#include "backend/cpu/fixed_lookups.hpp"
#include "backend/cpu/jit/scalar_code.hpp"
#include "backend/cpu/threads.hpp"

namespace ingot::cpu {
namespace {

using Kind = loop::Instruction::Kind;

constexpr int64_t most_rows = 64;
constexpr int64_t pass_bytes = most_rows * sizeof(float);

/// Longer rows are summed in parts, whose totals meet in float64.
constexpr int64_t longest_sum = 16384;
constexpr int64_t most_numbered_columns = 1 << 20;

std::optional<Formula::Fold> fold_of(const loop::Instruction& reduce) {
  using enum Formula::Fold;
  const bool is_real = reduce.dtype == DType::f32;
  switch (reduce.fn) {
    case Fn::add: return is_real ? sum : int_sum;
    case Fn::max: return is_real ? max : int_max;
    case Fn::min: return is_real ? min : int_min;
    default: return std::nullopt;
  }
}

class PassMaker {
 public:
  PassMaker(const loop::Loop& loop, const StepFormat& format) : loop_(&loop), format_(&format) {
    for (const loop::Axis& axis : loop.axes) made_.extents.push_back(axis.extent);
    if (loop.axes.empty()) made_.extents = {1};
  }

  std::optional<RowPasses> run() && {
    for (const loop::Phase& phase : loop_->phases) {
      if (phase.axes.size() > 1) return std::nullopt;
      for (const loop::Id id : phase.code) {
        if (is_read_later(id, phase) && !add_pass(phase, id, false)) return std::nullopt;
      }
      if (phase.store && !add_widening(phase) && !add_pass(phase, phase.store->value, true)) return std::nullopt;
    }
    return std::move(made_);
  }

 private:
  bool is_read_later(loop::Id id, const loop::Phase& phase) const {
    const auto reads = [&](const loop::Instruction& later) { return std::ranges::count(later.operands, id) > 0; };
    const auto stores = [&](const loop::Phase& other) {
      return &other > &phase && other.store && other.store->value == id;
    };
    return std::any_of(loop_->code.begin() + phase.code.back() + 1, loop_->code.end(), reads) ||
           std::ranges::any_of(loop_->phases, stores);
  }

  /// Adds the stream at `position`, and tells whether it varies along the row.
  std::optional<bool> add_access(Access access, const Dim& position, DType dtype, const loop::Phase& phase) {
    std::vector<loop::Axis> axes = loop_->axes;
    const Dim one_column = Dim::symbol("_column");
    axes.push_back(phase.axes.empty() ? loop::Axis{one_column, 1} : phase.axes.front());
    std::optional<Access> found =
        affine_access(std::move(access), phase.axes.empty() ? position + one_column : position, dtype, axes);
    if (!found) return std::nullopt;
    const bool varies = found->assumed_step != 0;
    found->strides.pop_back();
    found->strides.resize(made_.extents.size());
    accesses_.push_back(std::move(*found));
    return varies;
  }

  Access number_for_each_row(size_t pass) const {
    Access access{Access::Of::pass, pass, 0, Shape(made_.extents.size())};
    access.strides.back() = sizeof(float);
    return access;
  }

  bool translate(ScalarCode& code, loop::Id id, const loop::Phase& phase) {
    if (is_done_[id]) return true;
    is_done_[id] = true;
    const loop::Instruction& in = loop_->code[id];
    if (const auto found = pass_of_.find(id); found != pass_of_.end()) {
      accesses_.push_back(number_for_each_row(found->second));
      return code.read(id, {in.dtype, false});
    }
    if (in.kind == Kind::index && !phase.axes.empty() && in.position == phase.axes.front().variable) {
      accesses_.push_back({Access::Of::column, 0, 0, Shape(made_.extents.size()), sizeof(float), sizeof(float)});
      return in.dtype == DType::i32 && code.read(id, {in.dtype, true});
    }
    if (in.kind == Kind::index) {
      accesses_.push_back({Access::Of::size, made_.sizes.size(), 0, Shape(made_.extents.size())});
      made_.sizes.push_back(in.position);
      return is_fixed(in.position) && is_float(in.dtype) && code.read(id, {in.dtype, false});
    }
    if (in.kind == Kind::load) {
      const DType stored = format_->inputs[in.buffer];
      const std::optional<bool> varies = add_access({Access::Of::input, in.buffer}, in.position, stored, phase);
      return in.guards.empty() && in.operands.empty() && varies && code.read(id, {stored, *varies});
    }
    return std::ranges::all_of(in.operands, [&](loop::Id operand) { return translate(code, operand, phase); }) &&
           code.compute(id);
  }

  /// As the place of a row's greatest element is stored.
  bool add_widening(const loop::Phase& phase) {
    const loop::Instruction& in = loop_->code[phase.store->value];
    if (!phase.axes.empty() || in.kind != Kind::cast || in.rounded_to != DType::i64) return false;
    const auto found = pass_of_.find(in.operands.front());
    if (found == pass_of_.end() || loop_->code[found->first].dtype != DType::i32 ||
        !add_access({Access::Of::output}, phase.store->position, DType::i64, phase))
      return false;
    accesses_.push_back(number_for_each_row(found->second));
    made_.passes.push_back({std::nullopt, 1, std::nullopt, std::exchange(accesses_, {})});
    return true;
  }

  bool add_pass(const loop::Phase& phase, loop::Id id, bool stores) {
    const loop::Instruction& in = loop_->code[id];
    const bool folds = !stores && in.kind == Kind::reduce;
    if (!stores && in.dtype != DType::f32 && in.dtype != DType::i32) return false;
    if (folds && !fold_of(in)) return false;
    const loop::Id value = folds ? in.operands.front() : id;
    ScalarCode code(loop_->code);
    is_done_.assign(loop_->code.size(), false);
    if (!translate(code, value, phase)) return false;
    if (!stores) {
      accesses_.push_back(number_for_each_row(made_.passes.size()));
      pass_of_.emplace(id, made_.passes.size());
    } else if (!add_access({Access::Of::output}, phase.store->position, format_->output, phase)) {
      return false;
    }
    Formula formula =
        std::move(code).stored(value, stores ? format_->output : in.dtype, stores && format_->reports_overflow);
    if (folds) formula.fold = fold_of(in);
    std::optional<RowKernel> kernel = RowKernel::generate(formula);
    if (!kernel) return false;
    made_.passes.push_back({std::move(kernel), phase.axes.empty() ? 1 : phase.axes.front().extent, formula.fold,
                            std::exchange(accesses_, {})});
    return true;
  }

  const loop::Loop* loop_;
  const StepFormat* format_;
  RowPasses made_;
  std::map<loop::Id, size_t> pass_of_;
  // Of the pass in hand.
  std::vector<Access> accesses_;
  std::vector<bool> is_done_;
};

struct SizedPass {
  const RowPasses::Pass* pass;
  int64_t columns;
  Ints offsets = {};
  std::vector<Ints> strides = {};
};

void widen(Rows from, Rows to, int64_t rows) {
  auto* place = static_cast<std::byte*>(const_cast<void*>(to.first));
  for (int64_t i = 0; i < rows; ++i, place += to.step)
    *reinterpret_cast<int64_t*>(place) = static_cast<const std::int32_t*>(from.first)[i];
}

/// Of one row.
void sum_in_parts(const SizedPass& sized, std::span<Rows> streams) {
  auto* part = static_cast<float*>(const_cast<void*>(streams.back().first));
  double total = 0;
  for (int64_t done = 0; done < sized.columns; done += longest_sum) {
    (*sized.pass->kernel)(streams.data(), 1, std::min(longest_sum, sized.columns - done));
    total += *part;
    for (size_t i = 0; i < streams.size(); ++i)
      streams[i].first =
          static_cast<const std::byte*>(streams[i].first) + longest_sum * sized.pass->accesses[i].assumed_step;
  }
  *part = static_cast<float>(total);
}

/// RowPasses at known sizes. A piece is as many rows as stay in the first-level cache from one pass to the next.
struct SizedPasses {
  Ints extents;
  std::vector<SizedPass> passes = {};
  std::vector<float> sizes = {};
  std::vector<std::int32_t> column_numbers = {};
  int64_t piece_rows = 0;

  int64_t row_pieces() const { return divided_up(extents.back(), piece_rows); }

  Rows stream(const SizedPass& sized, size_t i, int64_t outer, int64_t row, const Operands& operands) const {
    const Access& access = sized.pass->accesses[i];
    const Ints& strides = sized.strides[i];
    if (access.of == Access::Of::pass) return {operands.scratch + access.input * pass_bytes, strides.back()};
    if (access.of == Access::Of::size) return {&sizes[access.input], 0};
    if (access.of == Access::Of::column) return {column_numbers.data(), 0};
    int64_t offset = sized.offsets[i] + row * strides.back();
    for (size_t axis = extents.size() - 1; outer > 0; outer /= extents[axis]) {
      --axis;
      offset += outer % extents[axis] * strides[axis];
    }
    return {start_of(access.of, access.input, operands) + offset, strides.back()};
  }

  bool run(int64_t piece, const Operands& operands) const {
    const auto [outer, row_piece] = std::div(piece, row_pieces());
    const int64_t row = row_piece * piece_rows;
    const int64_t rows = std::min(piece_rows, extents.back() - row);
    bool overflows = false;
    for (const SizedPass& sized : passes) {
      std::array<Rows, RowKernel::max_streams> streams;
      for (size_t i = 0; i < sized.offsets.size(); ++i) streams[i] = stream(sized, i, outer, row, operands);
      if (!sized.pass->kernel) {
        widen(streams[1], streams[0], rows);
      } else if (sized.pass->fold == Formula::Fold::sum && sized.columns > longest_sum) {
        sum_in_parts(sized, std::span(streams).first(sized.offsets.size()));
      } else {
        overflows |= (*sized.pass->kernel)(streams.data(), rows, sized.columns);
      }
    }
    return overflows;
  }
};

}  // namespace

std::optional<RowPasses> row_passes(const loop::Loop& loop, const StepFormat& format) {
  const auto looks_up = [](const loop::Instruction& in) { return in.kind == Kind::lookup; };
  if (loop.phases.size() < 2 || std::ranges::any_of(loop.code, looks_up)) return std::nullopt;
  return PassMaker(loop, format).run();
}

std::optional<Launch> plan_row_passes(const RowPasses& loop, const std::string& source, const Bindings& bindings) {
  SizedPasses sized{evaluate(loop.extents, bindings)};
  int64_t longest = 0;
  double row_cycles = 0;
  for (const RowPasses::Pass& pass : loop.passes) {
    SizedPass& added = sized.passes.emplace_back(SizedPass{&pass, pass.columns.evaluate(bindings)});
    for (const Access& access : pass.accesses) {
      added.offsets.push_back(access.offset.evaluate(bindings));
      added.strides.push_back(evaluate(access.strides, bindings));
    }
    if (added.columns > 1 && !all_hold(pass.accesses, bindings)) return std::nullopt;
    if (std::ranges::count(pass.accesses, Access::Of::column, &Access::of) > 0) {
      if (added.columns > most_numbered_columns) return std::nullopt;
      while (std::ssize(sized.column_numbers) < added.columns)
        sized.column_numbers.push_back(static_cast<std::int32_t>(sized.column_numbers.size()));
    }
    longest = std::max(longest, added.columns);
    if (pass.kernel) row_cycles += pass.kernel->cycles_per_element() * static_cast<double>(added.columns + 32);
  }
  const int64_t rows = element_count(sized.extents);
  if (rows == 0 || longest == 0 || (longest < 8 && rows > 16)) return std::nullopt;
  for (const Dim& size : loop.sizes) sized.sizes.push_back(static_cast<float>(size.evaluate(bindings)));
  const int threads = threads_for(row_cycles * static_cast<double>(rows));
  sized.piece_rows = std::clamp<int64_t>(std::min(4096 / longest, rows / threads), 1, most_rows);
  const int64_t pieces = rows / sized.extents.back() * sized.row_pieces();
  const size_t thread_bytes = loop.passes.size() * pass_bytes;
  return Launch{"vector passes", threads * thread_bytes, [=, sized = std::move(sized)](const Operands& operands) {
                  const bool overflows = any_task(pieces, threads, [&](int64_t piece, int thread) {
                    return sized.run(piece,
                                     {operands.inputs, operands.output, operands.scratch + thread * thread_bytes});
                  });
                  if (overflows) throw half_overflow(source);
                }};
}

}  // namespace ingot::cpu
