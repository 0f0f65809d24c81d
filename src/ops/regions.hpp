// Ops that hold graphs.
#pragma once

#include "ir/graph.hpp"

namespace ingot {

/// Input 0, a scalar boolean, picks the region that gets the other inputs. Their results have the same element types
/// and ranks, and each size in which they differ takes the next of `defines`.
struct If {
  static constexpr std::string_view name = "if";
  static constexpr Nature nature = Nature::interpreted;
  Region then_region;
  Region else_region;
  Shape defines = {};
  Fields fields() { return {{"then", &then_region}, {"else", &else_region}, {"defines", &defines}}; }
  Types infer(const Inference& in) const;
  Tensors evaluate(const Evaluation& in) const;
};

/// Passes its leading inputs, the state, through `body` for as long as `condition` is true. Both regions also get the
/// other inputs, unchanged. A size of the state that changes is one of `defines` in the regions and in the results.
struct While {
  static constexpr std::string_view name = "while";
  static constexpr Nature nature = Nature::interpreted;
  Region condition;
  Region body;
  Shape defines = {};
  Fields fields() { return {{"condition", &condition}, {"body", &body}, {"defines", &defines}}; }
  Types infer(const Inference& in) const;
  Tensors evaluate(const Evaluation& in) const;
};

/// Ops that run as one step, with no tensor stored between them.
struct Fused {
  static constexpr std::string_view name = "fused";
  Region body;
  Fields fields() { return {{"body", &body}}; }
  Types infer(const Inference& in) const;
  Tensors evaluate(const Evaluation& in) const;
};

}  // namespace ingot
