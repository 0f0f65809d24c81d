#include "precision/synthetic.hpp"

#include <algorithm>
#include <random>

namespace ingot::precision {
namespace {

/// Bytes are taken for pixels. Wider integers may be indices, sizes or masks, for which only 0 and 1 are safe.
float draw(DType dtype, Style style, std::mt19937& random) {
  const auto uniform = [&](float low, float high) { return std::uniform_real_distribution(low, high)(random); };
  if (is_float(dtype)) return style == Style::varied ? std::normal_distribution<float>()(random) : uniform(0.05F, 1);
  if (style != Style::varied) return style == Style::positive ? 1 : 0;
  if (dtype == DType::u8) return uniform(0, 255.5F);
  if (dtype == DType::i8) return uniform(-127, 127);
  return uniform(0, 1) < 0.75F ? 1 : 0;
}

Array synthetic_array(DType dtype, const Sizes& shape, Style style, std::mt19937& random) {
  if (dtype == DType::string)
    return Array::of_strings(shape, std::vector<std::string>(element_count(shape), style == Style::plain ? "" : "1"));
  Array array(dtype, shape);
  visit_dtype(dtype, [&]<class T>() {
    std::generate_n(array.data<T>(), array.size(), [&] { return static_cast<T>(draw(dtype, style, random)); });
  });
  return array;
}

}  // namespace

Arrays synthetic_inputs(const Model& model, const Bindings& sizes, Style style, unsigned seed) {
  std::mt19937 random(seed);
  Arrays inputs;
  for (size_t i = 0; i < model.input_names.size(); ++i) {
    const Value input = model.graph.parameters()[i];
    inputs.emplace(model.input_names[i], synthetic_array(input.dtype(), evaluate(input.shape(), sizes), style, random));
  }
  return inputs;
}

Bindings smallest_sizes(const Model& model, std::span<const Bindings> profiles) {
  if (profiles.empty()) return {};
  Bindings sizes = profiles.front();
  for (const Value& input : model.graph.parameters()) {
    const Atom* batch = input.rank() > 0 ? input.shape().front().atom() : nullptr;
    if (batch) sizes[batch->text] = std::max<int64_t>(batch->bounds.low, 1);
  }
  const auto holds = [&](const Check& check) { return check.margin.evaluate(sizes) >= 0; };
  return std::ranges::all_of(model.checks, holds) ? sizes : profiles.front();
}

}  // namespace ingot::precision
