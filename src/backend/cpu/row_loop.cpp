#include "backend/cpu/row_loop.hpp"

#include <array>

#include "backend/cpu/jit/scalar_code.hpp"
#include "backend/cpu/threads.hpp"

namespace ingot::cpu {
namespace {

using Kind = loop::Instruction::Kind;

/// A RowLoop at known sizes, cut into pieces that fit in the first-level cache.
class Pieces {
 public:
  Pieces(const RowLoop& loop, const Bindings& bindings) : loop_(&loop), extents_(evaluate(loop.extents, bindings)) {
    const size_t missing_axes = extents_.size() == 1 ? 1 : 0;
    extents_.insert(extents_.begin(), missing_axes, 1);
    for (const Access& access : loop.accesses) {
      offsets_.push_back(access.offset.evaluate(bindings));
      Ints& strides = strides_.emplace_back(evaluate(access.strides, bindings));
      strides.insert(strides.begin(), missing_axes, 0);
    }
    constexpr int64_t piece_elements = 2048;
    steps_.assign(extents_.size(), 1);
    steps_.back() = piece_elements;
    steps_[row_axis()] = std::max<int64_t>(piece_elements / std::max<int64_t>(columns(), 1), 1);
    for (size_t axis = 0; axis < extents_.size(); ++axis) counts_.push_back(divided_up(extents_[axis], steps_[axis]));
  }

  int64_t count() const { return element_count(counts_); }
  int64_t columns() const { return extents_.back(); }
  int64_t elements() const { return element_count(extents_); }

  bool run(int64_t piece, const Operands& operands) const {
    std::array<Rows, RowKernel::max_streams> streams;
    for (size_t i = 0; i < offsets_.size(); ++i) {
      const Access& access = loop_->accesses[i];
      streams[i] = {start_of(access.of, access.input, operands) + offsets_[i], strides_[i][row_axis()]};
    }
    std::array<int64_t, 2> size = {std::min(steps_[row_axis()], extents_[row_axis()]),
                                   std::min(steps_.back(), columns())};
    for (size_t axis = extents_.size(); piece > 0; piece /= counts_[axis]) {
      --axis;
      const int64_t at = piece % counts_[axis] * steps_[axis];
      if (axis >= row_axis()) size[axis - row_axis()] = std::min(steps_[axis], extents_[axis] - at);
      for (size_t i = 0; i < offsets_.size(); ++i) {
        streams[i].first = static_cast<const std::byte*>(streams[i].first) + at * strides_[i][axis];
      }
    }
    return loop_->kernel(streams.data(), size[0], size[1]);
  }

 private:
  size_t row_axis() const { return extents_.size() - 2; }

  const RowLoop* loop_;
  Ints extents_;
  Ints steps_;
  Ints counts_;
  Ints offsets_;
  std::vector<Ints> strides_;
};

}  // namespace

std::optional<Access> affine_access(Access access, const Dim& position, DType dtype, std::span<const loop::Axis> axes) {
  const auto bytes = static_cast<int64_t>(size_of(dtype));
  Dim offset = position;
  for (const loop::Axis& axis : axes) {
    const std::optional<Dim> stride = position.stride_of(axis.variable);
    const auto moves_stride = [&](const loop::Axis& other) { return stride->depends_on(other.variable); };
    if (!stride || std::ranges::any_of(axes, moves_stride)) return std::nullopt;
    access.strides.push_back(*stride * bytes);
    offset = offset.substitute(axis.variable, 0);
  }
  access.offset = offset * bytes;
  if (axes.empty()) access.strides = {bytes};
  access.column_step = access.strides.back();
  access.assumed_step = access.column_step == 0 && access.of == Access::Of::input ? 0 : bytes;
  return provably_different(access.column_step, access.assumed_step) || access.column_step.bounds().high > bytes
             ? std::nullopt
             : std::optional(access);
}

bool all_hold(std::span<const Access> accesses, const Bindings& bindings) {
  return std::ranges::all_of(
      accesses, [&](const Access& access) { return access.column_step.evaluate(bindings) == access.assumed_step; });
}

std::optional<RowLoop> row_loop(const loop::Loop& loop, const StepFormat& format) {
  if (loop.phases.size() != 1 || !loop.phases.front().axes.empty()) return std::nullopt;
  const loop::Store& store = *loop.phases.front().store;
  std::vector<Access> accesses;
  const auto add_access = [&](Access::Of of, size_t input, const Dim& position, DType dtype) {
    const std::optional<Access> access = affine_access({of, input}, position, dtype, loop.axes);
    if (access) accesses.push_back(*access);
    return access.has_value();
  };
  ScalarCode code(loop.code);
  for (const loop::Id id : loop.phases.front().code) {
    const loop::Instruction& in = loop.code[id];
    bool is_possible = false;
    if (in.kind == Kind::product) {
      accesses.push_back({Access::Of::product});
      is_possible = code.read(id, {is_integer(in.dtype) ? DType::i32 : in.dtype, true, true});
    } else if (in.kind == Kind::load) {
      const DType stored = format.inputs[in.buffer];
      is_possible = in.guards.empty() && add_access(Access::Of::input, in.buffer, in.position, stored) &&
                    code.read(id, {stored, accesses.back().assumed_step != 0});
    } else {
      is_possible = code.compute(id);
    }
    if (!is_possible) return std::nullopt;
  }
  if (!add_access(Access::Of::output, 0, store.position, format.output)) return std::nullopt;
  Formula formula = std::move(code).stored(store.value, format.output, format.reports_overflow);
  std::optional<RowKernel> kernel = RowKernel::generate(formula);
  if (!kernel) return std::nullopt;
  Shape extents;
  for (const loop::Axis& axis : loop.axes) extents.push_back(axis.extent);
  return RowLoop{std::move(formula), std::move(*kernel), extents.empty() ? Shape{1} : extents, std::move(accesses)};
}

std::optional<Launch> plan_row_loop(const RowLoop& loop, const std::string& source, const Bindings& bindings) {
  Pieces pieces(loop, bindings);
  if (pieces.columns() > 1 && !all_hold(loop.accesses, bindings)) return std::nullopt;
  if (pieces.columns() < 8 && pieces.elements() > 64 * pieces.columns()) return std::nullopt;
  const int threads = threads_for(static_cast<double>(pieces.elements()) * loop.kernel.cycles_per_element());
  const int64_t count = pieces.count();
  return Launch{"vector loop", 0, [=, pieces = std::move(pieces)](const Operands& operands) {
                  if (any_task(count, threads, [&](int64_t piece, int) { return pieces.run(piece, operands); })) {
                    throw half_overflow(source);
                  }
                }};
}

}  // namespace ingot::cpu
