#pragma once

#include "ingot/engine.hpp"

namespace ingot {

struct VerifyOptions {
  /// The engine runs on these, and is compared with the reference evaluator, or else with `expected`.
  std::optional<Arrays> inputs = {};
  Arrays expected = {};  ///< Some or all of the outputs, as they should be for `inputs`.
  /// The relative L2 error allowed in floats, and the share of other elements that may differ. The default depends on
  /// the precision.
  std::optional<double> tolerance = {};
};

struct Finding {
  std::string subject;  ///< Such as "self-test" or "output 'logits'".
  std::string detail;
  bool failed = false;
};

struct INGOT_API Verification {
  std::vector<Finding> findings;

  bool passed() const;
  /// A line for each finding, and the verdict.
  std::string text() const;
};

/// Says what the engine was built for, runs the self-test that its file holds, and makes the comparison asked for.
/// `load` has checked the format and the checksums. The engine's state is not touched.
INGOT_API Verification verify(const Engine& engine, const VerifyOptions& options = {});

}  // namespace ingot
