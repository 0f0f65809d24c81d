#include <algorithm>
#include <array>
#include <atomic>
#include <memory>

#include "backend/cpu/threads.hpp"
#include "backend/cpu/tiles/program.hpp"

namespace ingot::cpu {
namespace {

using Kind = TileOp::Kind;

/// A thread's scratch memory holds the ops' storage, the address of each value, and each phase's latest tile shape.
size_t bytes_per_thread(const TileProgram& program) {
  return whole_cache_lines(program.storage_bytes + program.ops.size() * sizeof(void*) +
                           program.phases.size() * sizeof(TileShape));
}

/// The part [begin, end) of a tile axis.
struct Range {
  int64_t begin;
  int64_t end;

  /// Keeps each i for which `start + i * stride` is not negative.
  void narrow(int64_t start, int64_t stride) {
    if (start < 0 && stride <= 0) {
      end = 0;
    } else if (start < 0) {
      begin = std::max(begin, (stride - 1 - start) / stride);
    } else if (start + (end - 1) * stride < 0 && stride < 0) {
      end = start / -stride + 1;
    }
  }
  int64_t size() const { return std::max<int64_t>(end - begin, 0); }
};

/// A part of a tile.
struct Rectangle {
  int64_t row;
  int64_t lane;
  TileShape shape;

  int64_t corner(TileStrides strides) const { return strides.at(row, lane); }
};

/// Runs tiles on one thread.
class Interpreter {
 public:
  Interpreter(const TileProgram& program, const Operands& operands, int thread)
      : program_(&program),
        operands_(&operands),
        storage_(operands.scratch + thread * bytes_per_thread(program)),
        values_(reinterpret_cast<const void**>(storage_ + program.storage_bytes)),
        latest_shapes_(reinterpret_cast<TileShape*>(values_ + program.ops.size())) {
    std::uninitialized_fill_n(latest_shapes_, program.phases.size(), TileShape{0, 0});
  }

  /// Runs the tiles [first, end) in row-major order, and stops at a fault.
  bool run(int64_t first, int64_t end) {
    if (first == end) return true;
    const std::vector<TileAxis>& axes = program_->axes;
    int64_t rest = first;
    for (size_t i = axes.size(); i-- > 0; rest /= axes[i].tile_count()) {
      move_to(axes[i], rest % axes[i].tile_count() * axes[i].step);
    }
    Variables moved = ~Variables{0};
    for (int64_t tile = first; tile < end; ++tile, moved = advance(axes)) {
      for (size_t phase = 0; phase < program_->phases.size(); ++phase) {
        if (!run_phase(program_->phases[phase], moved, latest_shapes_[phase])) return false;
      }
    }
    return true;
  }

  Fault fault() const { return overflows_ ? Fault::overflow : Fault::bad_index; }

 private:
  void move_to(const TileAxis& axis, int64_t origin) {
    origins_[axis.variable] = origin;
    if (axis.span == along_rows) tile_.rows = std::min(axis.step, axis.extent - origin);
    if (axis.span == along_lanes) tile_.lanes = std::min(axis.step, axis.extent - origin);
  }

  /// Moves to the next tile, and returns the variables that moved: none after the last tile.
  Variables advance(const std::vector<TileAxis>& axes) {
    Variables moved = 0;
    for (size_t i = axes.size(); i-- > 0;) {
      const TileAxis& axis = axes[i];
      if (axis.step >= axis.extent) continue;
      const int64_t next = origins_[axis.variable] + axis.step;
      move_to(axis, next < axis.extent ? next : 0);
      moved |= Variables{1} << axis.variable;
      if (next < axis.extent) return moved;
    }
    return 0;
  }

  bool run_phase(const TilePhase& phase, Variables moved, TileShape& latest_shape) {
    for (const TileAxis& axis : phase.axes) {
      if (axis.extent == 0) return true;
    }
    const TileShape outer_shape = tile_;
    for (const TileAxis& axis : phase.axes) {
      move_to(axis, 0);
      if (axis.step < axis.extent) moved |= Variables{1} << axis.variable;
    }
    for (; moved != 0; moved = advance(phase.axes)) {
      if (std::exchange(latest_shape, tile_) != tile_) moved |= tile_shape_variable;
      for (Register i = phase.first; i < phase.end; ++i) {
        const TileOp& op = program_->ops[i];
        if ((op.depends_on & moved) != 0 && !execute(op, values_[i])) return false;
      }
    }
    tile_ = outer_shape;
    return true;
  }

  int64_t start_of(const Affine& affine) const {
    int64_t start = affine.offset;
    for (const Affine::Term& term : affine.terms) start += term.stride * origins_[term.variable];
    return start;
  }

  TileShape shape_of(const TileOp& op) const {
    return {(op.span & along_rows) != 0 ? tile_.rows : 1, (op.span & along_lanes) != 0 ? tile_.lanes : 1};
  }

  /// Strides that read a value anywhere in the tile.
  TileStrides strides_of(Register value) const {
    const TileOp& op = program_->ops[value];
    return {(op.span & along_rows) != 0 ? shape_of(op).lanes : 0, (op.span & along_lanes) != 0 ? 1 : 0};
  }

  /// A part of a value, or `fallback` everywhere.
  template <class T>
  TileView<const T> view_of(std::optional<Register> value, const T& fallback, const Rectangle& part) const {
    if (!value) return {&fallback, {}};
    const TileStrides strides = strides_of(*value);
    return {static_cast<const T*>(values_[*value]) + part.corner(strides), strides};
  }

  std::byte* place_in_output(const TileOp& store) const {
    return static_cast<std::byte*>(operands_->output) + start_of(store.position) * store.element_bytes;
  }

  std::byte* destination_of(const TileOp& op) const {
    if (op.stored_by) {
      const TileOp& store = program_->ops[*op.stored_by];
      if (store.position.strides.is_dense(tile_)) return place_in_output(store);
    }
    return storage_ + op.storage;
  }

  Rectangle within_guards(const TileOp& op, TileShape shape) const {
    Range rows{0, shape.rows};
    Range lanes{0, shape.lanes};
    for (const Affine& guard : op.guards) {
      (guard.strides.row != 0 ? rows : lanes).narrow(start_of(guard), guard.strides.row + guard.strides.lane);
    }
    return {rows.begin, lanes.begin, {rows.size(), lanes.size()}};
  }

  const std::byte* source_of(const TileOp& op) const {
    return op.buffer ? static_cast<const std::byte*>(operands_->inputs[*op.buffer]) : op.literal.data();
  }

  /// Returns where the elements are: in the input itself if they lie there densely, else in `to`.
  const void* load(const TileOp& op, TileShape shape, std::byte* to) const {
    const TileStrides dense{shape.lanes, 1};
    const Rectangle inside = within_guards(op, shape);
    if (inside.shape != shape) op.copy(shape, op.fill.data(), {}, to, dense);
    if (inside.shape.size() == 0) return to;

    const TileStrides strides = op.position.strides;
    const int64_t start = start_of(op.position) + inside.corner(strides);
    std::byte* corner = to + inside.corner(dense) * op.element_bytes;
    if (op.offsets || op.mask) {
      const int64_t no_offset = 0;
      const bool unmasked = true;
      const auto offsets = view_of(op.offsets, no_offset, inside);
      const auto mask = view_of(op.mask, unmasked, inside);
      op.gather(inside.shape, {source_of(op), start, strides, offsets, mask, op.fill.data()}, corner, shape.lanes);
      return to;
    }
    const std::byte* first = source_of(op) + start * op.element_bytes;
    if (inside.shape == shape && strides.is_dense(shape)) return first;
    op.copy(inside.shape, first, strides, corner, dense);
    return to;
  }

  void fold(const TileOp& op, TileShape shape) const {
    const Rectangle inside = within_guards(op, shape);
    if (inside.shape.size() == 0) return;
    const TileOp& totals = program_->ops[op.operands[0]];
    const TileStrides totals_strides = strides_of(op.operands[0]);
    std::byte* corner = storage_ + totals.storage + inside.corner(totals_strides) * totals.element_bytes;
    if (!op.buffer) return op.fold(shape, values_[op.operands[1]], shape.lanes, corner, totals_strides);
    const int64_t start = start_of(op.position) + inside.corner(op.position.strides);
    op.fold(inside.shape, source_of(op) + start * op.element_bytes, op.position.strides.row, corner, totals_strides);
  }

  void ramp(const Affine& position, TileShape shape, int64_t* to) const {
    const int64_t start = start_of(position);
    const TileStrides strides = position.strides;
    for (int64_t r = 0; r < shape.rows; ++r) {
#pragma omp simd
      for (int64_t l = 0; l < shape.lanes; ++l) to[r * shape.lanes + l] = start + strides.at(r, l);
    }
  }

  bool look_up(const TileOp& op, int64_t count, int64_t* to) const {
    const auto* indices = static_cast<const int64_t*>(values_[op.operands[0]]);
    if (copy_indices_below(op.limit, count, indices, to)) return true;
    const auto* is_used = static_cast<const bool*>(values_[op.operands[1]]);
    for (int64_t i = 0; i < count; ++i) {
      const bool is_valid = indices[i] >= 0 && indices[i] < op.limit;
      if (!is_valid && is_used[i]) return false;
      to[i] = is_valid ? indices[i] : 0;
    }
    return true;
  }

  void list_rows(const TileOp& op, TileShape shape, const std::byte** to) const {
    const int64_t no_offset = 0;
    const auto offsets = view_of(op.offsets, no_offset, {0, 0, shape});
    const int64_t start = start_of(op.position);
    const int64_t bytes = std::ssize(op.fill.bytes());
    for (int64_t r = 0; r < shape.rows; ++r)
      to[r] = source_of(op) + (start + op.position.strides.at(r, 0) + offsets.at(r, 0)) * bytes;
  }

  void run_formula(const TileOp& op, TileShape shape, std::byte* to) const {
    std::array<Rows, RowKernel::max_streams> streams;
    const size_t count = op.operands.size();
    unsigned listed = 0;
    bool is_dense = true;
    for (size_t i = 0; i < count; ++i) {
      const TileOp& operand = program_->ops[op.operands[i]];
      streams[i] = {values_[op.operands[i]],
                    strides_of(op.operands[i]).row * static_cast<int64_t>(operand.element_bytes)};
      if (operand.kind == Kind::rows) listed |= 1U << i;
      is_dense = is_dense && operand.span == (along_rows | along_lanes);
    }
    streams[count] = {to, shape.lanes * static_cast<int64_t>(op.element_bytes)};
    if (listed == 0) {
      (*op.kernel)(streams.data(), is_dense ? 1 : shape.rows, is_dense ? shape.size() : shape.lanes);
      return;
    }
    std::array<Rows, RowKernel::max_streams> row{};
    for (int64_t r = 0; r < shape.rows; ++r) {
      for (size_t i = 0; i <= count; ++i) {
        const void* place = static_cast<const std::byte*>(streams[i].first) + r * streams[i].step;
        row[i].first = (listed >> i & 1) != 0 ? *static_cast<const void* const*>(place) : place;
      }
      (*op.kernel)(row.data(), 1, shape.lanes);
    }
  }

  bool execute(const TileOp& op, const void*& value) {
    const TileShape shape = shape_of(op);
    const TileStrides dense{shape.lanes, 1};
    const auto operand = [&](size_t i) { return values_[op.operands[i]]; };
    std::byte* to = destination_of(op);
    value = to;
    switch (op.kind) {
      case Kind::literal: value = op.literal.data(); break;
      case Kind::ramp: ramp(op.position, shape, reinterpret_cast<int64_t*>(to)); break;
      case Kind::load: value = load(op, shape, to); break;
      case Kind::rows: list_rows(op, shape, reinterpret_cast<const std::byte**>(to)); break;
      case Kind::spread: op.copy(shape, operand(0), strides_of(op.operands[0]), to, dense); break;
      case Kind::apply: {
        const std::array operands = {operand(0), operand(op.operands.size() / 2), operand(op.operands.size() - 1)};
        op.function(shape.size(), operands.data(), to);
        break;
      }
      case Kind::formula: run_formula(op, shape, to); break;
      case Kind::lookup: return look_up(op, shape.size(), reinterpret_cast<int64_t*>(to));
      case Kind::watch: op.function(shape.size(), &values_[op.operands[0]], &overflows_); return !overflows_;
      case Kind::fold: fold(op, shape); break;
      case Kind::store:
        to = place_in_output(op);
        if (operand(0) != to) op.copy(shape, operand(0), dense, to, op.position.strides);
        break;
    }
    return true;
  }

  const TileProgram* program_;
  const Operands* operands_;
  std::byte* storage_;
  const void** values_;
  TileShape* latest_shapes_;
  std::array<int64_t, max_variables> origins_{};
  TileShape tile_;
  bool overflows_ = false;
};

}  // namespace

size_t scratch_bytes(const TileProgram& program) { return program.threads * bytes_per_thread(program); }

Fault run(const TileProgram& program, const Operands& operands) {
  const int64_t tiles = tile_count(program.axes);
  std::atomic<Fault> fault = Fault::none;
  any_task(program.threads, program.threads, [&](int64_t share, int thread) {
    Interpreter interpreter(program, operands, thread);
    if (!interpreter.run(tiles * share / program.threads, tiles * (share + 1) / program.threads))
      fault = interpreter.fault();
    return false;
  });
  return fault;
}

}  // namespace ingot::cpu
