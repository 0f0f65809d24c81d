#include "flow/block.hpp"

#include <algorithm>
#include <unordered_map>

#include "backend/cpu/compile.hpp"
#include "backend/cuda/compile.hpp"
#include "flow/partition.hpp"
#include "flow/stages.hpp"
#include "ops/effects.hpp"
#include "ops/movement.hpp"

namespace ingot::flow {
namespace {

class BlockCompiler {
 public:
  explicit BlockCompiler(const CompileOptions& options) : options_(options) {}

  Block compile(const Graph& graph) {
    Block block;
    std::unordered_map<Value, size_t> cells;
    for (const Value& parameter : graph.parameters()) cells[parameter] = block.cell_count++;
    for (const auto& node : graph.nodes()) {
      if (node->op.is<Parameter>()) continue;
      Action action{.node = node.get(), .defines = node->op.defines()};
      for (const Value& input : node->inputs) action.inputs.push_back(cells.at(input));
      for (size_t i = 0; i < node->types.size(); ++i)
        action.outputs.push_back(cells[node->result(i)] = block.cell_count++);
      // A size read with its sign is the difference of two symbols, and the negative part is usually 0.
      if (const auto* read = node->op.as<ReadSize>(); read && read->may_be_negative)
        negative_parts_[read->defines.back().text()] = 0;
      if (const auto* check = node->op.as<Require>()) margins_.push_back(check->margin_and_values.front());
      if (const auto* segment = node->op.as<Segment>()) {
        action.segment = compile_segment(*node, *segment);
      } else {
        for (const Region& region : regions_of(node->op)) action.regions.push_back(compile(*region));
      }
      block.actions.push_back(std::move(action));
    }
    std::vector<bool> is_needed(block.cell_count);
    for (const Value& output : graph.outputs) is_needed[block.results.emplace_back(cells.at(output))] = true;
    for (auto action = block.actions.rbegin(); action != block.actions.rend(); ++action) {
      for (const size_t cell : action->inputs) {
        if (!is_needed[cell]) action->last_reads.push_back(cell);
        is_needed[cell] = true;
      }
    }
    return block;
  }

 private:
  /// The profile's sizes for the symbols that it has, and `guess` for the others.
  Bindings sizes_for(const Node& node, Bindings profile, int64_t guess) const {
    profile.insert(negative_parts_.begin(), negative_parts_.end());
    Bindings sizes;
    for_each_symbol(node.op, [&](const Atom& symbol) {
      const auto found = profile.find(symbol.text);
      sizes[symbol.text] =
          found != profile.end() ? found->second : std::clamp(guess, symbol.bounds.low, symbol.bounds.high);
    });
    return sizes;
  }

  /// Kernels may be run only at sizes that pass the checks before them.
  bool is_possible(const Graph& body, const Bindings& sizes) const {
    const auto holds = [&](const Dim& margin) { return margin.bind(sizes).constant().value_or(0) >= 0; };
    return std::ranges::all_of(margins_, holds) && std::ranges::all_of(body.nodes(), [&](const auto& node) {
             return std::ranges::all_of(node->result().shape(),
                                        [&](const Dim& size) { return size.evaluate(sizes) > 0; });
           });
  }

  CompiledSegment compile_segment(const Node& node, const Segment& segment) {
    CompileOptions options = options_;
    options.profiles.clear();
    const std::vector<Bindings> profiles = options_.profiles.empty() ? std::vector<Bindings>(1) : options_.profiles;
    for (const Bindings& profile : profiles) {
      for (const int64_t guess : {32, 8, 1}) {
        const Bindings sizes = sizes_for(node, profile, guess);
        if (!is_possible(*segment.kernels.body, sizes)) continue;
        if (std::ranges::count(options.profiles, sizes) == 0) options.profiles.push_back(sizes);
        break;
      }
    }
    if (options.profiles.empty()) {
      options.profiles = {sizes_for(node, profiles.front(), 32)};
      options.profiles_can_run = false;
    }
    if (!segment.on_gpu) options.saved_tuning = {};
    return {(segment.on_gpu ? cuda::compile : cpu::compile)(*segment.kernels.body, options), segment.on_gpu,
            segment_count_++, options.profiles.front()};
  }

  const CompileOptions& options_;
  Shape margins_;
  Bindings negative_parts_;
  size_t segment_count_ = 0;
};

}  // namespace

bool is_interpreted_step(const Action& action) {
  const Op& op = action.node->op;
  return !action.segment && !is_made_anywhere(*action.node) && !op.is<Reshape>() && !op.is<After>() &&
         !op.is<Require>();
}

Block compile_block(const Graph& partitioned, const CompileOptions& options) {
  return BlockCompiler(options).compile(partitioned);
}

void for_each_action(const Block& block, const std::function<void(const Action&)>& visit) {
  for (const Action& action : block.actions) {
    visit(action);
    for (const Block& region : action.regions) for_each_action(region, visit);
  }
}

}  // namespace ingot::flow
