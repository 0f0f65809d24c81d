#include "precision/synthetic.hpp"

#include <algorithm>
#include <random>
#include <unordered_map>

#include "ops/builder.hpp"
#include "ops/elementwise.hpp"
#include "ops/movement.hpp"

namespace ingot::precision {
namespace {

/// Bytes are taken for pixels. Wider integers may be sizes or masks, for which only 0 and 1 are safe.
float draw(DType dtype, Style style, std::mt19937& random) {
  const auto uniform = [&](float low, float high) { return std::uniform_real_distribution(low, high)(random); };
  if (is_float(dtype)) return style == Style::varied ? std::normal_distribution<float>()(random) : uniform(0.05F, 1);
  if (style != Style::varied) return style == Style::positive ? 1 : 0;
  if (dtype == DType::u8) return uniform(0, 255.5F);
  if (dtype == DType::i8) return uniform(-127, 127);
  return uniform(0, 1) < 0.75F ? 1 : 0;
}

/// For each input that picks rows of a constant table, as token ids do, how many rows there are.
std::unordered_map<Value, int64_t> table_sizes(const Graph& graph) {
  // The select is that which wraps negative indices.
  const auto keeps_index = [](Value x) {
    return x.made_by<Reshape>() || x.made_by<Cast>() || (x.made_by<Map>() && x.made_by<Map>()->fn == Fn::select);
  };
  std::unordered_map<Value, int64_t> sizes;
  for (const auto& node : graph.nodes()) {
    const auto* gather = node->op.as<Gather>();
    if (!gather || !constant_of(node->inputs[0])) continue;
    Value indices = node->inputs[1];
    while (keeps_index(indices)) indices = indices.node->inputs.back();
    const int64_t rows = node->inputs[0].shape()[gather->axis].value();
    int64_t& fewest = sizes.try_emplace(indices, rows).first->second;
    fewest = std::min(fewest, rows);
  }
  return sizes;
}

Array synthetic_array(DType dtype, const Sizes& shape, Style style, int64_t table_rows, std::mt19937& random) {
  if (dtype == DType::string)
    return Array::of_strings(shape, std::vector<std::string>(element_count(shape), style == Style::plain ? "" : "1"));
  Array array(dtype, shape);
  visit_dtype(dtype, [&]<class T>() {
    const bool picks_rows = table_rows > 0 && style == Style::varied && size_of(dtype) >= 4;
    std::generate_n(array.data<T>(), array.size(), [&] {
      return static_cast<T>(picks_rows ? static_cast<float>(random() % table_rows) : draw(dtype, style, random));
    });
  });
  return array;
}

}  // namespace

Arrays synthetic_inputs(const Model& model, const Bindings& sizes, Style style, unsigned seed) {
  std::mt19937 random(seed);
  std::unordered_map<Value, int64_t> table_rows = table_sizes(model.graph);
  Arrays inputs;
  for (size_t i = 0; i < model.input_names.size(); ++i) {
    const Value input = model.graph.parameters()[i];
    inputs.emplace(model.input_names[i],
                   synthetic_array(input.dtype(), evaluate(input.shape(), sizes), style, table_rows[input], random));
  }
  return inputs;
}

}  // namespace ingot::precision
