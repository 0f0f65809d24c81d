// Ops that hold graphs.
#pragma once

#include "ir/graph.hpp"

namespace ingot {

/// Input 0, a scalar boolean, picks the region that gets the other inputs. Both regions give the same types.
struct If {
  static constexpr std::string_view name = "if";
  Region then_region;
  Region else_region;
  Fields fields() { return {{"then", &then_region}, {"else", &else_region}}; }
  Types infer(const Inference& in) const;
  Tensors evaluate(const Evaluation& in) const;
};

/// Passes its inputs through `body` for as long as `condition` of them is true. Their types do not change.
struct While {
  static constexpr std::string_view name = "while";
  Region condition;
  Region body;
  Fields fields() { return {{"condition", &condition}, {"body", &body}}; }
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
