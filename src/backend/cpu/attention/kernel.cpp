#include "backend/cpu/attention/kernel.hpp"

#include <algorithm>
#include <atomic>

#include "backend/cpu/attention/head.hpp"
#include "backend/cpu/products/epilogue.hpp"
#include "backend/cpu/threads.hpp"
#include "backend/cpu/widened_inputs.hpp"
#include "ops/attention.hpp"
#include "passes/fuse.hpp"
#include "passes/rules.hpp"
#include "passes/strided_view.hpp"

namespace ingot::cpu {
namespace {

/// Fewer multiplications than this are done before other threads would have started.
constexpr double least_shared_work = 2e5;

/// One of q, k, v and the bias, with its strides as [item, head, row, column].
struct Source {
  size_t input;
  int64_t start;
  Ints strides;

  Matrix matrix(const Operands& operands, int64_t item, int64_t head) const {
    return {static_cast<const float*>(operands.inputs[input]) + start + item * strides[0] + head * strides[1],
            strides[2], strides[3]};
  }
};

Source source_of(const Graph& body, const StridedView& view, const Ints& shape, bool is_bias,
                 const Bindings& bindings) {
  Ints strides = evaluate(view.strides, bindings);
  for (size_t axis = 0; axis < shape.size(); ++axis) {
    if (shape[axis] == 1) strides[axis] = 0;
  }
  if (!is_bias) std::swap(strides[1], strides[2]);
  const auto input = std::ranges::find(body.parameters(), view.base) - body.parameters().begin();
  return {static_cast<size_t>(input), view.start.evaluate(bindings), strides};
}

Launch plan(const Graph& body, const std::vector<StridedView>& views, const Bindings& bindings) {
  const Node& anchor = *anchor_of(body);
  const Attention& op = *anchor.op.as<Attention>();
  const Ints result = evaluate(anchor.result().shape(), bindings);
  if (element_count(result) == 0) return {"empty", 0, [](const Operands& /*operands*/) {}};
  std::vector<Source> sources;
  for (size_t i = 0; i < views.size(); ++i) {
    sources.push_back(source_of(body, views[i], evaluate(anchor.inputs[i].shape(), bindings), i == 3, bindings));
  }
  const Ints keys = evaluate(anchor.inputs[1].shape(), bindings);
  const int64_t queries = result[1];
  const int64_t heads = result[2];
  const Head whole{.queries = queries,
                   .keys = keys[1],
                   .depth = keys[3],
                   .value_depth = result[3],
                   .result_stride = heads * result[3],
                   .scale = static_cast<float>(op.scale),
                   .zero_masked_rows = op.zero_masked_rows,
                   .hiding_bias = op.masks_select ? Attention::hiding_bias : NAN};
  const HeadMethod method = choose_method(whole, sources[1].strides[3] == 1 && sources[2].strides[3] == 1);
  const size_t thread_bytes = whole_cache_lines(method.scratch_floats * sizeof(float));
  // Blocks of whole vectors of queries, as even as they can be.
  const int64_t vectors = (queries + method.lanes - 1) / method.lanes;
  const int64_t blocks = (vectors + method.max_vectors - 1) / method.max_vectors;
  const int64_t tasks = result[0] * heads * blocks;
  const bool is_shared =
      tasks > 1 && static_cast<double>(element_count(result)) * static_cast<double>(keys[1]) >= least_shared_work;

  const auto run_task = [=](const Operands& operands, int64_t task, float* scratch) {
    const int64_t block = task % blocks;
    const int64_t head = task / blocks % heads;
    const int64_t item = task / blocks / heads;
    const int64_t key_head = head / (heads / keys[2]);
    const int64_t first = vectors * block / blocks * method.lanes;
    Head part = whole;
    part.queries = std::min(vectors * (block + 1) / blocks * method.lanes, queries) - first;
    part.q = sources[0].matrix(operands, item, head).from_row(first);
    part.k = sources[1].matrix(operands, item, key_head);
    part.v = sources[2].matrix(operands, item, key_head);
    if (sources.size() > 3) part.bias = sources[3].matrix(operands, item, head).from_row(first);
    part.result = static_cast<float*>(operands.output) + ((item * queries + first) * heads + head) * whole.value_depth;
    method.run(part, scratch);
  };
  return {method.name, thread_bytes * (is_shared ? thread_count() : 1), [=](const Operands& operands) {
            // Masks make the tasks uneven, so each thread takes the next that is free.
            std::atomic<int64_t> next = 0;
            const auto work = [&](int thread, int /*team*/) {
              auto* scratch = reinterpret_cast<float*>(operands.scratch + thread * thread_bytes);
              for (int64_t task = next++; task < tasks; task = next++) run_task(operands, task, scratch);
              return false;
            };
            is_shared ? any_thread(work) : work(0, 1);
          }};
}

}  // namespace

std::optional<Value> expand_other_attention(Builder& b, const Match& m) {
  return m.type.dtype == DType::f32 ? std::nullopt : expand_attention(b, m);
}

bool attention_reads_through(const Node& anchor, size_t index) {
  const Value operand = anchor.inputs[index];
  // Layers share a bias, such as T5's, so it pays to copy one whose heads are innermost.
  return stays_strided(operand) && (index < 3 || strided_view(operand)->strides.back().bounds().high <= 1);
}

Kernel attention_kernel(const Step& step, const StepFormat& format) {
  const Node* anchor = anchor_of(*step.body);
  if (!anchor || !anchor->op.is<Attention>()) return nullptr;
  std::vector<StridedView> views;
  for (const Value& operand : anchor->inputs) {
    const auto view = strided_view(operand);
    require(view && view->base.made_by<Parameter>(), "an operand of attention is not stored, which is a bug in Ingot");
    views.push_back(*view);
  }
  const bool is_bare = step.body->outputs.front() == anchor->result() && format.output == DType::f32;
  const auto epilogue = is_bare ? nullptr : std::make_shared<const Epilogue>(step, format);
  return [=](const Bindings& bindings) {
    const Launch launch = with_widened_inputs(plan(*step.body, views, bindings), step, format, bindings);
    return epilogue ? epilogue->after(launch, bindings) : launch;
  };
}

}  // namespace ingot::cpu
