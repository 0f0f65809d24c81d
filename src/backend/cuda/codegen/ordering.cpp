#include "backend/cuda/codegen/ordering.hpp"

#include "backend/cuda/codegen/lanes.hpp"
#include "ops/ordering_ops.hpp"
#include "ops/suppression.hpp"
#include "passes/fuse.hpp"

namespace ingot::cuda {
namespace {

constexpr int64_t threads = 256;

/// An op's operands and result, as slots and shapes. No kernel is launched for an empty result.
struct Operands {
  explicit Operands(const Problem& problem)
      : types(types_of(anchor_of(*problem.body)->inputs)),
        slots(operand_parameters(*problem.body)),
        result(problem.body->outputs.front().shape()),
        result_slot(problem.output_slot()) {}

  Types types;
  std::vector<size_t> slots;
  Shape result;
  size_t result_slot;
};

Dim leading_count(const Shape& shape) { return element_count(std::span(shape).first(shape.size() - 1)); }

std::string type_and_combination(DType dtype, Combine combine) {
  return format("{}, Combine::{}", type_name(dtype), combine_names[static_cast<size_t>(combine)]);
}

void add_kernels(TacticWriter& out, const TopK& op, const Operands& x) {
  add_ranking(out,
              {x.slots[0], leading_count(x.result), x.types[0].shape.back(), op.k.front(), op.greatest, x.result_slot});
}

void add_kernels(TacticWriter& out, const SearchSorted& op, const Operands& x) {
  out.add({.header = "sort.cuh",
           .function = "search_sorted",
           .threads = threads,
           .constants = format("{}, {}", type_name(x.types[0].dtype), op.after_equal),
           .slots = {x.slots[0], x.slots[1], x.result_slot},
           .sizes = {element_count(x.result), x.types[0].shape.back(), x.result.back()},
           .blocks = ceil_div(element_count(x.result), threads)});
}

void add_kernels(TacticWriter& out, const Scan& op, const Operands& x) {
  constexpr int64_t min_chunk = 4096;
  const Dim length = x.result[op.axis];
  const Dim stride = strides_of(x.result)[op.axis];
  const Dim lines = element_count(std::span(x.result).first(op.axis)) * stride;
  // A thread takes a whole line that is short, or one of many that lie side by side.
  const Dim by_threads = max(exceeds(65, length), min(exceeds(stride, 7), exceeds(lines, 2047)));
  const Dim affordable = ceil_div(4 * out.problem().target.multiprocessors, max(lines, 1));
  const Dim chunks = max(min(min(length / min_chunk, affordable), threads), 1);
  const Dim blocks = (1 - by_threads) * lines * chunks;
  const size_t totals = out.add_scratch(DType::u64, blocks * exceeds(chunks, 1));
  const auto add = [&](std::string_view function, std::vector<size_t> slots, Shape sizes, const Dim& block_count) {
    const DType dtype = x.types[0].dtype;
    out.add({"scan.cuh", function, threads, type_and_combination(dtype, op.combine), std::move(slots), std::move(sizes),
             print_literal(identity_of(op.combine, dtype)), block_count});
  };
  add("scan_line_per_thread", {x.slots[0], x.result_slot}, {lines, length, stride},
      by_threads * ceil_div(lines, threads));
  add("total_chunk_per_block", {x.slots[0], totals}, {length, stride, chunks}, blocks * exceeds(chunks, 1));
  add("scan_chunk_per_block", {x.slots[0], totals, x.result_slot}, {length, stride, chunks}, blocks);
}

void add_kernels(TacticWriter& out, const Scatter& op, const Operands& x) {
  constexpr int64_t max_few = 256;
  const Dim rows = x.result[0];
  const Dim width = x.result[1];
  const Dim count = x.types[1].shape[0];
  const std::string combination = type_and_combination(x.types[0].dtype, op.combine);
  const std::string indexing = format("{}, {}", type_name(x.types[1].dtype), op.skips_negative);
  out.add({.header = "scatter.cuh",
           .function = "scatter_few",
           .threads = threads,
           .constants = format("{}, {}", combination, indexing),
           .slots = {x.slots[0], x.slots[1], x.slots[2], x.result_slot},
           .sizes = {rows, width, count},
           .last = "args.status",
           .blocks = (1 - exceeds(count, max_few)) * ceil_div(rows * width, threads)});

  const Dim sorts = exceeds(count, max_few);
  const size_t order = out.add_scratch(DType::i32, sorts * count);
  const size_t starts = out.add_scratch(DType::i32, sorts * (rows + 1));
  add_ranking(out, {x.slots[1], sorts, count, count, false, order});
  out.add({.header = "scatter.cuh",
           .function = "find_row_starts",
           .threads = threads,
           .constants = indexing,
           .slots = {x.slots[1], order, starts},
           .sizes = {rows, count},
           .last = "args.status",
           .blocks = sorts * ceil_div(rows + 1, threads)});
  // Few elements with many updates each would leave most of the GPU idle.
  const Dim may_share = op.combine == Combine::replace ? 0 : exceeds(1 << 16, rows * width);
  const Dim team = 1 + may_share * (31 * exceeds(count, 16 * rows) + (threads - 32) * exceeds(count, 1024 * rows));
  out.add({.header = "scatter.cuh",
           .function = "scatter_sorted",
           .threads = threads,
           .constants = combination,
           .slots = {x.slots[0], order, starts, x.slots[2], x.result_slot},
           .sizes = {rows * width, width, team},
           .last = print_literal(identity_of(op.combine, x.types[0].dtype)),
           .blocks = sorts * ceil_div(rows * width * team, threads)});
}

void add_kernels(TacticWriter& out, const Suppress& op, const Operands& x) {
  const bool is_soft = x.slots.size() > Suppress::sigma_input;
  const Dim rows = x.result[0] * x.result[1];
  const Dim count = x.types[1].shape[2];
  const size_t scratch = out.add_scratch(is_soft ? DType::f32 : DType::i32, rows * count);
  if (!is_soft) add_ranking(out, {x.slots[1], rows, count, count, true, scratch});
  std::vector<size_t> slots = x.slots;
  slots.insert(slots.end(), {scratch, x.result_slot});
  out.add({.header = "suppress.cuh",
           .function = is_soft ? "suppress_soft" : "suppress_hard",
           .threads = is_soft ? 512 : 1024,
           .constants = format("{}", op.has_overlaps),
           .slots = slots,
           .sizes = {count, x.result[1] / max(x.types[0].shape[1], 1), op.most.front()},
           .blocks = rows});
}

}  // namespace

size_t TacticWriter::add_scratch(DType dtype, const Dim& elements) {
  tactic_.extras.push_back({{dtype, {elements}}});
  return problem_->slots.size() + tactic_.extras.size() - 1;
}

Kernel TacticWriter::write(const TemplateCall& call) const {
  SourceWriter out(problem_->slots);
  std::vector<std::string> arguments;
  arguments.reserve(call.slots.size() + call.sizes.size() + 1);
  for (const size_t slot : call.slots) arguments.push_back(out.buffer(slot));
  for (const Dim& size : call.sizes) arguments.push_back(out.integer(size));
  if (!call.last.empty()) arguments.push_back(call.last);
  out.write_entry(format("wait_for_inputs(args.status), {}<{}, {}>({})", call.function, call.threads, call.constants,
                         fmt::join(arguments, ", ")),
                  call.threads);
  return std::move(out).finish(call.header, call.blocks);
}

void TacticWriter::add(Kernel kernel) {
  if (kernel.blocks != 0) tactic_.kernels.push_back(std::move(kernel));
}

Tactic ordering_tactic(const Problem& problem) {
  TacticWriter out(problem);
  const Op& anchor = anchor_of(*problem.body)->op;
  const Operands operands(problem);
  if (const auto* op = anchor.as<Scatter>()) add_kernels(out, *op, operands);
  if (const auto* op = anchor.as<Scan>()) add_kernels(out, *op, operands);
  if (const auto* op = anchor.as<TopK>()) add_kernels(out, *op, operands);
  if (const auto* op = anchor.as<SearchSorted>()) add_kernels(out, *op, operands);
  if (const auto* op = anchor.as<Suppress>()) add_kernels(out, *op, operands);
  return std::move(out).finish();
}

}  // namespace ingot::cuda
