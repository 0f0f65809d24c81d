#include "inspect/anatomy.hpp"

#include <algorithm>

#include "flow/block.hpp"
#include "ops/block_weights.hpp"
#include "ops/effects.hpp"
#include "ops/regions.hpp"
#include "precision/names.hpp"

namespace ingot::inspection {
namespace {

/// What a value was last made by: a step, an input, or nothing if it is a constant.
struct Maker {
  bool is_input;
  size_t number;
  auto operator<=>(const Maker&) const = default;
};
using Makers = std::set<Maker>;

std::vector<LayerName> layers_of(const Step& step) {
  std::vector<std::string> sources;
  for (const auto& node : step.body->nodes()) {
    if (!node->inputs.empty() && !node->source.empty() && std::ranges::count(sources, node->source) == 0)
      sources.push_back(node->source);
  }
  if (sources.empty() && !step.source.empty()) sources.push_back(step.source);
  std::vector<LayerName> layers;
  std::ranges::transform(sources, std::back_inserter(layers), layer_name);
  return layers;
}

std::vector<std::string> region_names(const Op& op) {
  std::vector<std::string> names;
  for (const Field& field : op.fields()) {
    if (std::holds_alternative<Region*>(field.value)) names.emplace_back(field.name);
  }
  return names;
}

/// Follows the values through a program, in the order in which it lists its steps.
class Walk {
 public:
  Walk(Anatomy& anatomy, const Program& program) : anatomy_(anatomy), reports_(program.steps()) {}

  std::vector<Makers> through_kernels(const Program& program, const Bindings& typical,
                                      const std::vector<Makers>& inputs, size_t output_count) {
    const auto& kernels = dynamic_cast<const KernelProgram&>(program);
    const Schedule& schedule = kernels.kernel_schedule();
    anatomy_.parts.push_back({&kernels, anatomy_.steps.size(), typical});
    std::vector<Makers> makers;
    for (const Buffer& buffer : schedule.buffers)
      makers.push_back(buffer.kind == Buffer::Kind::input ? inputs[buffer.index] : Makers());
    std::vector<Makers> outputs(output_count);
    for (size_t i = 0; i < schedule.steps.size(); ++i) {
      const Step& step = schedule.steps[i];
      Makers read;
      for (const BufferId input : step.inputs) read.insert(makers[input].begin(), makers[input].end());
      makers[step.output] = add_step(&step, read, KernelStep{&kernels, i});
      StepDetail& detail = anatomy_.steps.back();
      detail.layers = layers_of(step);
      detail.precision = anatomy_.kernels.back()->precision();
      for (const auto& node : step.body->nodes()) {
        if (const auto* blocks = node->op.as<BlockWeights>()) detail.weight_bytes += blocks->bytes();
      }
      for (const BufferId input : step.inputs) detail.weight_bytes += schedule.buffers[input].constant.bytes().size();
      if (const Buffer& made = schedule.buffers[step.output]; made.kind == Buffer::Kind::output)
        outputs[made.index] = makers[step.output];
    }
    return outputs;
  }

  /// `cells` starts with the block's parameters.
  std::vector<Makers> through_block(const flow::Block& block, std::vector<Makers> cells) {
    cells.resize(block.cell_count);
    for (const flow::Action& action : block.actions) {
      std::vector<Makers> operands;
      for (const size_t cell : action.inputs) operands.push_back(cells[cell]);
      const std::vector<Makers> results = through_action(action, operands);
      for (size_t i = 0; i < action.outputs.size(); ++i) cells[action.outputs[i]] = results[i];
    }
    std::vector<Makers> results;
    for (const size_t cell : block.results) results.push_back(cells[cell]);
    return results;
  }

 private:
  std::vector<Makers> through_action(const flow::Action& action, const std::vector<Makers>& operands) {
    const Node& node = *action.node;
    const size_t count = action.outputs.size();
    if (action.segment) return through_kernels(*action.segment->program, action.segment->typical, operands, count);
    if (!flow::is_interpreted_step(action)) return std::vector(count, operands.empty() ? Makers() : operands.front());

    Makers read;
    for (const Makers& operand : operands) read.insert(operand.begin(), operand.end());
    const Makers own = add_step(&node, read, std::nullopt);
    StepDetail& detail = anatomy_.steps.back();
    if (!node.source.empty()) detail.layers = {layer_name(node.source)};
    detail.precision = precision_name(reports_[anatomy_.steps.size() - 1].result.dtype);
    if (action.regions.empty()) return std::vector(count, own);

    // Values enter the regions through the loop or the branch, and leave from the steps that made them there.
    std::vector<Makers> results(count);
    const std::vector<std::string> names = region_names(node.op);
    const Place outer = std::exchange(place_, {anatomy_.steps.size() - 1, ""});
    for (size_t r = 0; r < names.size(); ++r) {
      place_.region = names[r];
      const size_t parameters = regions_of(node.op)[r]->parameters().size();
      const std::vector<Makers> made = through_block(action.regions[r], std::vector(parameters, own));
      if (node.op.is<While>() && r == 0) continue;
      for (size_t i = 0; i < count; ++i) results[i].merge(Makers(made[i].empty() ? own : made[i]));
    }
    place_ = outer;
    return results;
  }

  Makers add_step(const void* address, const Makers& read, std::optional<KernelStep> kernel) {
    const size_t number = anatomy_.steps.size();
    const StepReport& report = reports_.at(number);
    StepDetail& step = anatomy_.steps.emplace_back(
        StepDetail{{report.ops, report.source, report.tactic, report.result.text(), report.on_gpu}});
    for (const Maker& maker : read) (maker.is_input ? step.reads_inputs : step.reads_steps).push_back(maker.number);
    step.parent = place_.parent;
    step.region = place_.region;
    anatomy_.kernels.push_back(kernel);
    anatomy_.numbers[address] = number;
    return {{false, number}};
  }

  struct Place {
    std::optional<size_t> parent;
    std::string region;
  };

  Anatomy& anatomy_;
  std::vector<StepReport> reports_;
  Place place_;
};

}  // namespace

Anatomy::Anatomy(const CompiledModel& compiled) {
  const Graph& graph = compiled.recipe.model.graph;
  std::vector<Makers> inputs;
  Bindings symbols;
  for (const Value& input : graph.parameters()) {
    inputs.push_back({{true, inputs.size()}});
    for_each_symbol(input.node->op, [&](const Atom& symbol) { symbols[symbol.text] = symbol.bounds.low; });
  }
  Walk walk(*this, *compiled.program);
  const flow::Block* block = flow::block_of(*compiled.program);
  const std::vector<Makers> outputs =
      block ? walk.through_block(*block, inputs)
            : walk.through_kernels(*compiled.program, symbols, inputs, graph.outputs.size());
  for (size_t i = 0; i < outputs.size(); ++i) {
    for (const Maker& maker : outputs[i]) {
      if (!maker.is_input) steps[maker.number].gives_outputs.push_back(i);
    }
  }
}

LayerName layer_name(const std::string& source) {
  if (!source.starts_with("node '") || !source.ends_with(')')) return {source, ""};
  const size_t op = source.find(' ', source.rfind("' (") + 2) + 1;
  return {precision::node_name(source), source.substr(op, source.size() - 1 - op)};
}

}  // namespace ingot::inspection
