#pragma once

#include <cstdlib>

#include "fuzzing.hpp"
#include "ops/text.hpp"
#include "passes/simplify.hpp"

namespace ingot::fuzz {

/// Takes an imported model as far as an engine file's text. Text that does not parse back is a finding, since the
/// engine would save but never load.
inline void simplify_and_store(std::vector<Model> models) {
  Model& model = models.front();
  model.graph = simplify(model.graph);
  Tensors weights;
  const std::string text = print_model(model, weights);
  try {
    parse_model(text, weights);
  } catch (const Error& error) {
    fmt::print(stderr, "{}\n{}\n", text, error.what());
    std::abort();
  }
}

}  // namespace ingot::fuzz
