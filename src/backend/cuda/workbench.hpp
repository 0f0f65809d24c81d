#pragma once

#include "backend/cuda/launch.hpp"

namespace ingot::cuda {

/// One step at one size, with made-up operands, on which tactics are checked and timed.
class Workbench {
 public:
  Workbench(int device, const Problem& problem, const Bindings& profile);

  /// Milliseconds for one run among others, or nothing if its result departs from that of the first tactic tried.
  std::optional<double> measure(const Tactic& tactic, std::span<const Function> functions);

 private:
  std::shared_ptr<void> filled(DType dtype, size_t bytes) const;
  std::vector<double> sample_of_output() const;

  int device_;
  const Problem& problem_;
  const Bindings& profile_;
  std::shared_ptr<void> stream_;
  FaultLog faults_;
  std::vector<std::shared_ptr<void>> buffers_;
  size_t output_bytes_;
  std::optional<std::vector<double>> expected_;
};

}  // namespace ingot::cuda
