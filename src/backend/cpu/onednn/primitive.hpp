#pragma once

#include <mutex>

#include "backend/cpu/kernel.hpp"
#include "backend/cpu/memory.hpp"
#include "backend/cpu/onednn/problem.hpp"

namespace ingot::cpu {

/// Constant weights, packed once for each layout that some size calls for.
class PackedWeights {
 public:
  explicit PackedWeights(Tensor plain) : plain_(std::move(plain)) {}

  /// Safe to call from any thread. The result lives as long as this does.
  const void* in_layout(const Layout& stored, const Layout& wanted) const;

 private:
  Tensor plain_;
  mutable std::mutex mutex_;
  mutable std::vector<std::pair<Layout, Memory>> packed_;
};

/// Which of a step's inputs a primitive reads.
struct PrimitiveInputs {
  size_t source;
  size_t weights;
  const PackedWeights* constant_weights;  ///< Null if they change from call to call.
};

/// Nothing if oneDNN would run the problem on reference code, which is slower than a loop.
std::optional<Launch> plan_primitive(const Problem& problem, const PrimitiveInputs& inputs);

}  // namespace ingot::cpu
