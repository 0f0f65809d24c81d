#include "backend/cuda/codegen/attention.hpp"

#include <algorithm>

#include "backend/cuda/codegen/lanes.hpp"
#include "ops/attention.hpp"
#include "passes/fuse.hpp"

namespace ingot::cuda {
namespace {

/// The smallest tile of float32 heads this large still fits in the shared memory of every GPU.
constexpr int64_t max_head_size = 160;
/// A whole number of words in every type.
constexpr int64_t word_elements = 8;

WordRows copied_rows(Operands& operands, Value operand, DType element) {
  Shape shape = operand.shape();
  shape[3] = rounded_up(shape[3], word_elements);
  const size_t slot = operands.arranged(operand, element, [&](Builder& b, Value x) {
    return b.pad(x, Shape(4, 0), {0, 0, 0, shape[3] - x.shape()[3]}, 0.0);
  });
  return {slot, shape, 0, {shape[1] * shape[2] * shape[3], shape[2] * shape[3], shape[3]}};
}

void write_bias(SourceWriter& out, const AttentionStep& step) {
  if (step.bias_rows() == 0) return out.line("static float bias(const Args&, int, int, int) {{ return -0.0f; }}");
  const Value bias = step.anchor->inputs[3];
  const auto place = [&](const Shape& at) {
    Shape index = step.item_and_head(0, at[0]);
    index.insert(index.end(), {at[1], at[2]});
    for (size_t axis = 0; axis < index.size(); ++axis) {
      if (bias.shape()[axis] == 1) index[axis] = 0;
    }
    return loop::Place{index};
  };
  write_element_reader(out, "bias",
                       loop::lower_read(*step.problem.body, bias, {step.heads(), step.queries(), step.keys()}, place));
}

}  // namespace

bool fits_attention_kernel(const Values& inputs) {
  return inputs[0].dtype() == DType::f32 && std::ranges::all_of(std::span(inputs).first(3), [](Value operand) {
           const int64_t size = operand.shape()[3].constant().value_or(0);
           return size > 0 && size <= max_head_size;
         });
}

AttentionStep::AttentionStep(Problem step, Bindings sizes_to_tune_for)
    : problem(std::move(step)),
      profile(std::move(sizes_to_tune_for)),
      anchor(anchor_of(*problem.body)),
      element(element_for(problem.math)) {}

Shape AttentionStep::item_and_head(size_t input, const Dim& head) const {
  const Shape& result = anchor->result().shape();
  const Dim& own_heads = anchor->inputs[input].shape()[2];
  Shape index = loop::unravel(head, Shape{result[0], result[2]});
  if (own_heads != result[2]) index[1] = index[1] / (result[2] / max(own_heads, 1));
  return index;
}

std::array<WordRows, 3> AttentionStep::add_operands(Operands& operands) const {
  const auto add = [&](Value operand) {
    const auto in_place = rows_in_place(problem, operand, element);
    return in_place ? *in_place : copied_rows(operands, operand, element);
  };
  return {add(anchor->inputs[0]), add(anchor->inputs[1]), add(anchor->inputs[2])};
}

void AttentionStep::open_struct_for(SourceWriter& out, int64_t tile_rows) const {
  const auto& op = *anchor->op.as<Attention>();
  open_struct(out, "G");
  out.line("using Element = {};", type_name(element));
  out.line("static float scale() {{ return {}; }}",
           print_literal(Tensor::of({}, std::vector{static_cast<float>(op.scale)})));
  out.line("static bool hides(float bias) {{ return {} && bias <= {}; }}", op.masks_select,
           print_literal(Tensor::of({}, std::vector{Attention::hiding_bias})));
  write_constants(out, {{"kTileRows", tile_rows},
                        {"kTileColumns", value_size()},
                        {"kBatched", true},
                        {"kKeySize", key_size()},
                        {"kValueSize", value_size()},
                        {"kZeroMaskedRows", op.zero_masked_rows},
                        {"kScalesLate", bias_rows() == 0 && op.scale > 0 && element != DType::f32}});
  write_sizes(out, {{"keys", keys()}, {"tiles", tiles(tile_rows)}});
  write_bias(out, *this);
  const Dim head = loop::make_axis("_head", heads()).variable;
  for (const auto& [input, name] : {std::pair(0, "query_head"), std::pair(1, "key_head")}) {
    const Shape index = item_and_head(input, head);
    out.open(format("static int2 {}(const Args& args, int _head)", name));
    const std::array parts = {out.integer(index[0]), out.integer(index[1])};
    out.line("return make_int2({});", fmt::join(parts, ", "));
    out.close();
  }
  const auto place = [&](const Shape& at) {
    const Shape index = item_and_head(0, at[0]);
    return Shape{index[0], at[1], index[1], at[2]};
  };
  write_epilogue(out, problem, loop::lower_epilogue(*problem.body, {heads(), queries(), value_size()}, place), 8);
}

}  // namespace ingot::cuda
