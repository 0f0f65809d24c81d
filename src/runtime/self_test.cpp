#include "runtime/self_test.hpp"

#include <algorithm>
#include <cmath>

#include "base/coded.hpp"
#include "ingot/benchmark.hpp"
#include "ingot/deadline.hpp"
#include "ops/block_weights.hpp"
#include "ops/effects.hpp"
#include "ops/sources.hpp"
#include "ops/window.hpp"
#include "runtime/compiled_model.hpp"
#include "runtime/profiles.hpp"

namespace ingot {
namespace {

constexpr size_t max_samples = 64;
constexpr double max_elements = 1 << 27;
/// So many taps of a pool take about as long as one element of another op.
constexpr double taps_per_element = 16;
constexpr Deadline::Seconds patience{2};

Fingerprint fingerprint_of(const Array& array) {
  Fingerprint print{array.shape(), {}};
  const DType storage = storage_of(array.dtype());
  if (!is_numeric(storage) || array.size() == 0) return print;
  const size_t count = std::min(array.size(), max_samples);
  const Tensor numbers = Tensor(storage, array.shape(), {array.data<char>(), array.bytes()}, nullptr).cast(DType::f64);
  const std::span<const double> elements(numbers.data<double>(), array.size());
  for (size_t i = 0; i < count; ++i) print.values.push_back(elements[i * array.size() / count]);
  double squares = 0;
  for (const double element : elements) squares += std::isfinite(element) ? element * element : 0;
  print.values.push_back(std::sqrt(squares * static_cast<double>(count) / static_cast<double>(array.size())));
  std::ranges::replace_if(print.values, [](double value) { return !std::isfinite(value); }, NAN);
  return print;
}

/// Saving must not wait long for the test, or run out of memory for it. Sizes that the data decides count as 1.
bool has_huge_tensor(const Graph& graph, const Bindings& sizes) {
  const auto is_huge = [&](const Node& node, const Type& type) {
    const auto* pool = node.op.as<Pool>();
    double elements =
        pool ? std::max(static_cast<double>(element_count(pool->window.kernel)) / taps_per_element, 1.0) : 1;
    for (const Dim& size : type.shape)
      elements *= depends_on_data(size) ? 1 : static_cast<double>(size.evaluate(sizes));
    return elements > max_elements;
  };
  return std::ranges::any_of(graph.nodes(), [&](const std::unique_ptr<const Node>& node) {
    const bool is_stored = node->op.is<Constant>() || node->op.is<BlockWeights>();
    return (!is_stored && std::ranges::any_of(node->types, [&](const Type& type) { return is_huge(*node, type); })) ||
           std::ranges::any_of(regions_of(node->op),
                               [&](const Region& region) { return has_huge_tensor(*region, sizes); });
  });
}

}  // namespace

SelfTest run_self_test(const Engine& engine, const Shapes& shapes) {
  SelfTest test{shapes, {}};
  for (const auto& [name, result] : engine.context().run(sample_inputs(engine, shapes)))
    test.outputs.emplace(name, fingerprint_of(result));
  return test;
}

std::optional<SelfTest> record_self_test(const Engine& engine) {
  const Recipe& recipe = engine.compiled().recipe;
  if (recipe.profiles.empty() || is_random(recipe.model.graph)) return std::nullopt;
  try {
    const Bindings sizes = smallest_sizes(recipe.model, recipe.profiles);
    if (has_huge_tensor(recipe.model.graph, sizes)) return std::nullopt;
    Shapes shapes = input_shapes_at(recipe.model, sizes);
    for (const TensorInfo& input : engine.inputs()) {
      if (input.is_sequence || input.is_optional) shapes.erase(input.name);
    }
    const Deadline deadline(patience);
    return run_self_test(engine, shapes);
  } catch (const Error&) {
    return std::nullopt;
  } catch (const std::bad_alloc&) {
    return std::nullopt;
  }
}

bool is_random(const Graph& graph) {
  return std::ranges::any_of(graph.nodes(), [](const std::unique_ptr<const Node>& node) {
    return node->op.is<Seed>() ||
           std::ranges::any_of(regions_of(node->op), [](const Region& region) { return is_random(*region); });
  });
}

}  // namespace ingot
