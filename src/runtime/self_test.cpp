#include "runtime/self_test.hpp"

#include <algorithm>
#include <cmath>

#include "base/coded.hpp"
#include "ingot/benchmark.hpp"
#include "ingot/deadline.hpp"
#include "ops/effects.hpp"
#include "runtime/compiled_model.hpp"
#include "runtime/profiles.hpp"

namespace ingot {
namespace {

constexpr size_t max_samples = 64;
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
    Shapes shapes = input_shapes_at(recipe.model, smallest_sizes(recipe.model, recipe.profiles));
    for (const TensorInfo& input : engine.inputs()) {
      if (input.is_sequence || input.is_optional) shapes.erase(input.name);
    }
    const Deadline deadline(patience);
    return run_self_test(engine, shapes);
  } catch (const Error&) {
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
